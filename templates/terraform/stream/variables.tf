variable "handler" {
  description = "An aws_lambda_function that uses kinesisHandler or dynamoStreamHandler."
  type        = object({ function_name = string, role = string })
}

variable "stream_arn" {
  description = "A Kinesis stream's arn, or a DynamoDB table's stream_arn."
  type        = string
  validation {
    condition     = can(regex("^arn:[\\w-]+:(kinesis:.*:stream/[^/]+|dynamodb:.*/stream/.+)$", var.stream_arn))
    error_message = "Give the ARN of a Kinesis stream or of a table's stream, and not the table's."
  }
}

variable "alarm_topic_arn" {
  description = "The output of the main module."
  type        = string
}

variable "starting_position" {
  description = "LATEST skips the stream's past, and can also miss what is written during a deployment."
  type        = string
  default     = "TRIM_HORIZON"
}

variable "max_record_age_seconds" {
  description = "When Lambda moves a batch to the bucket. Keep it an hour below the stream's retention."
  type        = number
  default     = 82800
}

variable "batch_size" {
  description = "The most records in one invocation."
  type        = number
  default     = 100
}
