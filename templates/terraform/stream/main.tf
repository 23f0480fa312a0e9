# A stream's mapping, alarms and failure bucket. Guide: semel/docs/without-cdk.md
terraform {
  required_version = ">= 1.5"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.46"
    }
  }
}

resource "aws_lambda_event_source_mapping" "this" {
  function_name           = var.handler.function_name
  event_source_arn        = var.stream_arn
  starting_position       = var.starting_position
  batch_size              = var.batch_size
  function_response_types = ["ReportBatchItemFailures"]
  # There is no limit on retries: each wait for a lease or a verdict uses some.
  maximum_retry_attempts        = -1
  maximum_record_age_in_seconds = var.max_record_age_seconds
  destination_config {
    on_failure {
      destination_arn = aws_s3_bucket.failures.arn
    }
  }
  metrics_config {
    metrics = ["EventCount"]
  }

  # Lambda checks that the function may use the stream and the bucket.
  depends_on = [aws_iam_role_policy.this]
}

resource "aws_iam_role_policy" "this" {
  name_prefix = "semel-stream-"
  role        = regex("[^/]+$", var.handler.role)
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect = "Allow"
        Action = [
          "kinesis:DescribeStream",
          "kinesis:DescribeStreamConsumer",
          "kinesis:DescribeStreamSummary",
          "kinesis:GetRecords",
          "kinesis:GetShardIterator",
          "kinesis:ListShards",
          "kinesis:ListStreams",
          "kinesis:SubscribeToShard",
          "dynamodb:DescribeStream",
          "dynamodb:GetRecords",
          "dynamodb:GetShardIterator",
        ]
        Resource = var.stream_arn
      },
      { Effect = "Allow", Action = "dynamodb:ListStreams", Resource = "*" },
      { Effect = "Allow", Action = "s3:ListBucket", Resource = aws_s3_bucket.failures.arn },
      { Effect = "Allow", Action = "s3:PutObject", Resource = "${aws_s3_bucket.failures.arn}/*" },
    ]
  })
}

# A bucket gets a batch's records. A queue would get only their sequence numbers.
# It cannot be destroyed while it holds any.
resource "aws_s3_bucket" "failures" {
  bucket_prefix = "semel-failed-batches-"
}

resource "aws_s3_bucket_public_access_block" "failures" {
  bucket                  = aws_s3_bucket.failures.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_policy" "failures" {
  # S3 refuses two changes to a bucket at once, so this follows the one above.
  bucket = aws_s3_bucket_public_access_block.failures.bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny"
      Action    = "s3:*"
      Principal = { AWS = "*" }
      Resource  = [aws_s3_bucket.failures.arn, "${aws_s3_bucket.failures.arn}/*"]
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })
}

output "failure_bucket_name" {
  description = "Holds each batch that Lambda has given up on, with its records."
  value       = aws_s3_bucket.failures.id
}
