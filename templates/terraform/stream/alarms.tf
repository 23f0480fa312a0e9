locals {
  # One function may read several streams.
  name = "${var.handler.function_name}-${aws_lambda_event_source_mapping.this.uuid}"
}

resource "aws_cloudwatch_metric_alarm" "blocked_stream" {
  alarm_name          = "${local.name}-blocked-stream"
  alarm_description   = "A record has been holding up a shard, or the consumer has fallen behind. Runbook: node_modules/semel/docs/runbook.md#blocked-stream"
  namespace           = "AWS/Lambda"
  metric_name         = "IteratorAge"
  dimensions          = { FunctionName = var.handler.function_name }
  statistic           = "Maximum"
  comparison_operator = "GreaterThanOrEqualToThreshold"
  threshold           = 300000
  period              = 300
  evaluation_periods  = 3
  treat_missing_data  = "notBreaching"
  alarm_actions       = [var.alarm_topic_arn]
  ok_actions          = [var.alarm_topic_arn]
}

resource "aws_cloudwatch_metric_alarm" "discarded_records" {
  alarm_name          = "${local.name}-discarded-records"
  alarm_description   = "Lambda has given up on records of a stream. Runbook: node_modules/semel/docs/runbook.md#discarded-records"
  comparison_operator = "GreaterThanOrEqualToThreshold"
  threshold           = 1
  evaluation_periods  = 3
  datapoints_to_alarm = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = [var.alarm_topic_arn]

  metric_query {
    id          = "discarded"
    expression  = "FILL(kept, 0) + FILL(dropped, 0)"
    return_data = true
  }
  dynamic "metric_query" {
    for_each = { kept = "OnFailureDestinationDeliveredEventCount", dropped = "DroppedEventCount" }
    content {
      id = metric_query.key
      metric {
        namespace   = "AWS/Lambda"
        metric_name = metric_query.value
        dimensions  = { EventSourceMappingUUID = aws_lambda_event_source_mapping.this.uuid }
        stat        = "Sum"
        period      = 300
      }
    }
  }
}
