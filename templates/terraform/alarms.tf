locals {
  alarms = {
    review-backlog = {
      summary      = "Operations are piling up in manual review."
      metric       = "ReviewBacklog"
      statistic    = "Minimum"
      threshold    = 10
      missing_data = "ignore"
    }
    oldest-unresolved = {
      summary      = "An operation has been unresolved for too long."
      metric       = "OldestUnresolvedAge"
      statistic    = "Minimum"
      threshold    = 7200
      missing_data = "ignore"
    }
    silent-reconciler = {
      summary      = "The reconciler has stopped, so unknown outcomes are not being settled."
      metric       = "ReconcilerHeartbeat"
      statistic    = "Sum"
      comparison   = "LessThanThreshold"
      threshold    = 1
      missing_data = "breaching"
    }
    possible-duplicate = {
      summary      = "Work that is not safe to repeat may have run twice."
      metric       = "PossibleDuplicates"
      statistic    = "Sum"
      threshold    = 1
      missing_data = "notBreaching"
      # A second charge does not heal by itself, and an OK message would suggest that it had.
      datapoints = 1
      tells_ok   = false
    }
    failed-passes = {
      summary      = "Passes of the reconciler keep failing."
      namespace    = "AWS/SQS"
      dimensions   = { QueueName = aws_sqs_queue.dead_letters.name }
      metric       = "ApproximateNumberOfMessagesVisible"
      statistic    = "Maximum"
      threshold    = 5
      missing_data = "notBreaching"
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = { for name, alarm in local.alarms : name => alarm if var.alarms }

  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = "${each.value.summary} Runbook: node_modules/semel/docs/runbook.md#${each.key}"
  namespace           = try(each.value.namespace, "Semel")
  metric_name         = each.value.metric
  dimensions          = try(each.value.dimensions, { Table = aws_dynamodb_table.this.name })
  statistic           = each.value.statistic
  comparison_operator = try(each.value.comparison, "GreaterThanOrEqualToThreshold")
  threshold           = each.value.threshold
  period              = 300
  evaluation_periods  = 3
  datapoints_to_alarm = try(each.value.datapoints, null)
  treat_missing_data  = each.value.missing_data
  alarm_actions       = [aws_sns_topic.alarms.arn]
  ok_actions          = try(each.value.tells_ok, true) ? [aws_sns_topic.alarms.arn] : []
}

# Not encrypted: CloudWatch cannot use SNS's managed key, and an alarm holds no record's data.
resource "aws_sns_topic" "alarms" {
  name = "${var.name}-alarms"
}

resource "aws_sns_topic_policy" "alarms" {
  arn = aws_sns_topic.alarms.arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "OnlyTls"
      Effect    = "Deny"
      Action    = "sns:Publish"
      Principal = "*"
      Resource  = aws_sns_topic.alarms.arn
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
      }, {
      Sid       = "Alarms"
      Effect    = "Allow"
      Action    = "sns:Publish"
      Principal = { Service = "cloudwatch.amazonaws.com" }
      Resource  = aws_sns_topic.alarms.arn
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })
}

resource "aws_sns_topic_subscription" "email" {
  count = var.alarm_email == null ? 0 : 1

  topic_arn = aws_sns_topic.alarms.arn
  protocol  = "email"
  endpoint  = var.alarm_email
}
