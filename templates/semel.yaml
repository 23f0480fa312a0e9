AWSTemplateFormatVersion: "2010-09-09"
Description: "Semel's table, reconciler, alarms and policies. Guide: semel/docs/without-cdk.md"

Parameters:
  AlarmEmail:
    Type: String
    Default: ""
    Description: Subscribed to the alarms. SNS first sends it a link, which somebody must follow.
  ReconcilerName:
    Type: String
    Default: ""
    Description: The name of your own reconciler function. Without it, the prebuilt one is deployed.
  DestinationArns:
    Type: CommaDelimitedList
    Default: ""
    Description: The queues and event buses that jobs and outbox messages are sent to.

Conditions:
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  UsesPrebuilt: !Equals [!Ref ReconcilerName, ""]
  Sends: !Not [!Equals [!Join ["", !Ref DestinationArns], ""]]

Resources:
  # Never rename this: CloudFormation would create an empty table, and finished work could run again.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: dueShard, AttributeType: S }
        - { AttributeName: dueAtMs, AttributeType: "N" }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - { AttributeName: dueShard, KeyType: HASH }
            - { AttributeName: dueAtMs, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
      TimeToLiveSpecification: { AttributeName: expiresAt, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      DeletionProtectionEnabled: true
      # `semel doctor` finds the alarms' topic by this tag.
      Tags:
        - { Key: "semel:alarm-topic", Value: !Ref AlarmTopic }

  HandlerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:PutItem
              - dynamodb:PartiQLUpdate
              - dynamodb:DeleteItem
              - dynamodb:PartiQLInsert
            Resource: !GetAtt Table.Arn
          - !If
            - Sends
            - Effect: Allow
              Action: [sqs:SendMessage, events:PutEvents]
              Resource: !Ref DestinationArns
            - !Ref AWS::NoValue

  ReconcilerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:PutItem
              - dynamodb:PartiQLUpdate
              - dynamodb:DeleteItem
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub ${Table.Arn}/index/due
          - Effect: Allow
            Action: [sqs:SendMessage, sqs:GetQueueAttributes, sqs:GetQueueUrl]
            Resource: !GetAtt DeadLetterQueue.Arn
          - !If
            - Sends
            - Effect: Allow
              Action: [sqs:SendMessage, events:PutEvents]
              Resource: !Ref DestinationArns
            - !Ref AWS::NoValue

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:PutItem
              - dynamodb:DeleteItem
              - dynamodb:DescribeTable
              - dynamodb:DescribeTimeToLive
              - dynamodb:ListTagsOfResource
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub ${Table.Arn}/index/due
          - Effect: Allow
            Action: [sns:GetTopicAttributes, sns:ListSubscriptionsByTopic]
            Resource: !Ref AlarmTopic

  # These two scan the table, which shows every caller's results. So operators do not get them.
  AuditPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Scan]
            Resource: !GetAtt Table.Arn

  ErasePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:PutItem
              - dynamodb:PartiQLUpdate
              - dynamodb:DeleteItem
              - dynamodb:Scan
            Resource: !GetAtt Table.Arn

  ReconcilerLogs:
    Type: AWS::Logs::LogGroup
    Condition: UsesPrebuilt
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: 90

  ReconcilerRole:
    Type: AWS::IAM::Role
    Condition: UsesPrebuilt
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: lambda.amazonaws.com }
      ManagedPolicyArns: [!Ref ReconcilerPolicy]
      Policies:
        - PolicyName: logs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ReconcilerLogs.Arn

  Reconciler:
    Type: AWS::Lambda::Function
    Condition: UsesPrebuilt
    Metadata:
      # The local path is uploaded by `sam deploy` or `aws cloudformation package`.
      cfn-lint: { config: { ignore_checks: [W3002] } }
      SkipBuild: true
    Properties:
      Description: "Semel reconciler: puts unresolved operations in front of a person"
      Code: ../dist/prebuilt/reconciler.zip
      Handler: index.handler
      Runtime: nodejs24.x
      Architectures: [arm64]
      MemorySize: 256
      Timeout: 55
      Role: !GetAtt ReconcilerRole.Arn
      LoggingConfig: { LogGroup: !Ref ReconcilerLogs }
      Environment:
        Variables: { SEMEL_TABLE: !Ref Table }

  # The next pass is the retry. Queued retries would only pile up behind an outage.
  ReconcilerInvocation:
    Type: AWS::Lambda::EventInvokeConfig
    Condition: UsesPrebuilt
    Properties:
      FunctionName: !Ref Reconciler
      Qualifier: $LATEST
      MaximumRetryAttempts: 0
      MaximumEventAgeInSeconds: 300
      DestinationConfig:
        OnFailure: { Destination: !GetAtt DeadLetterQueue.Arn }

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  DeadLetterQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetterQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: sqs:*
            Principal: { AWS: "*" }
            Resource: !GetAtt DeadLetterQueue.Arn
            Condition:
              Bool: { "aws:SecureTransport": "false" }

  # Your own reconciler is addressed by name, so that it can refer to this stack without a cycle.
  Schedule:
    Type: AWS::Scheduler::Schedule
    Properties:
      Description: Runs one pass of the Semel reconciler
      ScheduleExpression: rate(1 minute)
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !If
          - UsesPrebuilt
          - !GetAtt Reconciler.Arn
          - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${ReconcilerName}
        RoleArn: !GetAtt ScheduleRole.Arn
        RetryPolicy: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 300 }
        DeadLetterConfig: { Arn: !GetAtt DeadLetterQueue.Arn }

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: scheduler.amazonaws.com }
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
                aws:SourceArn: !Sub arn:${AWS::Partition}:scheduler:${AWS::Region}:${AWS::AccountId}:schedule-group/default
      Policies:
        - PolicyName: invoke
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !If
                  - UsesPrebuilt
                  - !GetAtt Reconciler.Arn
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${ReconcilerName}
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetterQueue.Arn

  # Not encrypted: CloudWatch cannot use SNS's managed key, and an alarm holds no record's data.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref AlarmTopic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyTls
            Effect: Deny
            Action: sns:Publish
            Principal: "*"
            Resource: !Ref AlarmTopic
            Condition:
              Bool: { "aws:SecureTransport": "false" }
          - Sid: Alarms
            Effect: Allow
            Action: sns:Publish
            Principal: { Service: cloudwatch.amazonaws.com }
            Resource: !Ref AlarmTopic
            Condition:
              StringEquals: { "aws:SourceAccount": !Ref "AWS::AccountId" }

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  ReviewBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Operations are piling up in manual review. Runbook: node_modules/semel/docs/runbook.md#review-backlog"
      Namespace: Semel
      MetricName: ReviewBacklog
      Dimensions: [{ Name: Table, Value: !Ref Table }]
      Statistic: Minimum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 10
      Period: 300
      EvaluationPeriods: 3
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  OldestUnresolvedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "An operation has been unresolved for too long. Runbook: node_modules/semel/docs/runbook.md#oldest-unresolved"
      Namespace: Semel
      MetricName: OldestUnresolvedAge
      Dimensions: [{ Name: Table, Value: !Ref Table }]
      Statistic: Minimum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 7200
      Period: 300
      EvaluationPeriods: 3
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SilentReconcilerAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "The reconciler has stopped, so unknown outcomes are not being settled. Runbook: node_modules/semel/docs/runbook.md#silent-reconciler"
      Namespace: Semel
      MetricName: ReconcilerHeartbeat
      Dimensions: [{ Name: Table, Value: !Ref Table }]
      Statistic: Sum
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 3
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  PossibleDuplicateAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Work that is not safe to repeat may have run twice. Runbook: node_modules/semel/docs/runbook.md#possible-duplicate"
      Namespace: Semel
      MetricName: PossibleDuplicates
      Dimensions: [{ Name: Table, Value: !Ref Table }]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedPassesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Passes of the reconciler keep failing. Runbook: node_modules/semel/docs/runbook.md#failed-passes"
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      Period: 300
      EvaluationPeriods: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

Outputs:
  TableName:
    Description: The value of SEMEL_TABLE.
    Value: !Ref Table
  HandlerPolicyArn:
    Description: For each function that runs operations.
    Value: !Ref HandlerPolicy
  ReconcilerPolicyArn:
    Description: For your own reconciler.
    Value: !Ref ReconcilerPolicy
  OperatorPolicyArn:
    Description: For people who use the semel command and the console.
    Value: !Ref OperatorPolicy
  AuditPolicyArn:
    Description: For people who use semel audit. They can read every stored result.
    Value: !Ref AuditPolicy
  ErasePolicyArn:
    Description: For people who use semel erase, and functions that call erase.
    Value: !Ref ErasePolicy
  DeadLetterQueueArn:
    Description: The failure destination for your own reconciler.
    Value: !GetAtt DeadLetterQueue.Arn
  AlarmTopicArn:
    Value: !Ref AlarmTopic
