AWSTemplateFormatVersion: "2010-09-09"
Description: "A stream's mapping, alarms and failure bucket. Guide: semel/docs/without-cdk.md"

Parameters:
  FunctionName:
    Type: String
    AllowedPattern: '[\w-]+'
    ConstraintDescription: must be a function's name, and not its ARN or an alias
    Description: A function that uses kinesisHandler or dynamoStreamHandler.
  RoleName:
    Type: String
    Description: The name of its role, which is allowed to read the stream and add to the bucket.
  StreamArn:
    Type: String
    AllowedPattern: 'arn:[\w-]+:(kinesis:.*:stream/[^/]+|dynamodb:.*/stream/.+)'
    ConstraintDescription: must be the ARN of a Kinesis stream or of a table's stream, and not the table's
  AlarmTopicArn:
    Type: String
    Description: The output of semel.yaml.
  StartingPosition:
    Type: String
    Default: TRIM_HORIZON
    AllowedValues: [TRIM_HORIZON, LATEST]
    Description: LATEST skips the stream's past, and can also miss what is written during a deployment.
  MaxRecordAgeSeconds:
    Type: Number
    Default: 82800
    MinValue: 60
    MaxValue: 604800
    Description: When Lambda moves a batch to the bucket. Keep it an hour below the stream's retention.
  BatchSize:
    Type: Number
    Default: 100

Resources:
  Mapping:
    Type: AWS::Lambda::EventSourceMapping
    # Lambda checks that the function may use the stream and the bucket.
    DependsOn: Policy
    Properties:
      FunctionName: !Ref FunctionName
      EventSourceArn: !Ref StreamArn
      StartingPosition: !Ref StartingPosition
      BatchSize: !Ref BatchSize
      FunctionResponseTypes: [ReportBatchItemFailures]
      # There is no limit on retries: each wait for a lease or a verdict uses some.
      MaximumRecordAgeInSeconds: !Ref MaxRecordAgeSeconds
      DestinationConfig:
        OnFailure: { Destination: !GetAtt FailureBucket.Arn }
      MetricsConfig: { Metrics: [EventCount] }

  Policy:
    Type: AWS::IAM::Policy
    Properties:
      # The bucket's name keeps the policies of two streams apart on one role.
      PolicyName: !Ref FailureBucket
      Roles: [!Ref RoleName]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - kinesis:DescribeStream
              - kinesis:DescribeStreamConsumer
              - kinesis:DescribeStreamSummary
              - kinesis:GetRecords
              - kinesis:GetShardIterator
              - kinesis:ListShards
              - kinesis:ListStreams
              - kinesis:SubscribeToShard
              - dynamodb:DescribeStream
              - dynamodb:GetRecords
              - dynamodb:GetShardIterator
            Resource: !Ref StreamArn
          - Effect: Allow
            Action: dynamodb:ListStreams
            Resource: "*"
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt FailureBucket.Arn
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub ${FailureBucket.Arn}/*

  # A bucket gets a batch's records. A queue would get only their sequence numbers.
  FailureBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  FailureBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref FailureBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: s3:*
            Principal: { AWS: "*" }
            Resource: [!GetAtt FailureBucket.Arn, !Sub "${FailureBucket.Arn}/*"]
            Condition:
              Bool: { "aws:SecureTransport": "false" }

  BlockedStreamAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A record has been holding up a shard, or the consumer has fallen behind. Runbook: node_modules/semel/docs/runbook.md#blocked-stream"
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{ Name: FunctionName, Value: !Ref FunctionName }]
      Statistic: Maximum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 300000
      Period: 300
      EvaluationPeriods: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopicArn]
      OKActions: [!Ref AlarmTopicArn]

  DiscardedRecordsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Lambda has given up on records of a stream. Runbook: node_modules/semel/docs/runbook.md#discarded-records"
      Metrics:
        - { Id: discarded, Expression: "FILL(kept, 0) + FILL(dropped, 0)", ReturnData: true }
        - Id: kept
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric:
              Namespace: AWS/Lambda
              MetricName: OnFailureDestinationDeliveredEventCount
              Dimensions: [{ Name: EventSourceMappingUUID, Value: !Ref Mapping }]
        - Id: dropped
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric:
              Namespace: AWS/Lambda
              MetricName: DroppedEventCount
              Dimensions: [{ Name: EventSourceMappingUUID, Value: !Ref Mapping }]
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopicArn]

Outputs:
  FailureBucketName:
    Description: Holds each batch that Lambda has given up on, with its records.
    Value: !Ref FailureBucket
