// What must not differ between the stream's construct, CloudFormation template and Terraform module.

const RESOURCE_KINDS = {
  objects: /\/\*/,
  bucket: /bucket|s3/i,
  stream: /stream/i,
  everything: /^"\*"$/,
};
const kindOf = (resource) =>
  Object.keys(RESOURCE_KINDS).find((kind) => RESOURCE_KINDS[kind].test(JSON.stringify(resource)));

/** One line for each action and the kind of resource that it applies to. */
function rulesIn(statements) {
  const lines = statements.flatMap(({ Effect, Action, Resource, Condition = {} }) =>
    [Action]
      .flat()
      .map((action) => [Effect, action, [Resource].flat().map(kindOf), JSON.stringify(Condition)]),
  );
  return [...new Set(lines.map((line) => line.join(' ')))].sort();
}

export function cloudFormationStreamFacts({ Resources, Parameters = {} }) {
  const all = (type) =>
    Object.values(Resources)
      .filter(({ Type }) => Type === `AWS::${type}`)
      .map(({ Properties }) => Properties);
  const byDefault = (value) => Parameters[value?.Ref]?.Default ?? value;
  const [mapping] = all('Lambda::EventSourceMapping');
  const alarmOf = (anchor) => {
    const alarm = all('CloudWatch::Alarm').find((each) => each.AlarmDescription.endsWith(anchor));
    const series = ({ Namespace, MetricName, Dimensions }, statistic, period) =>
      [Namespace, MetricName, Dimensions[0].Name, statistic, period].join(' ');
    const metrics = alarm.Metrics?.map(({ Id, Expression, MetricStat: stat, ReturnData }) => [
      Expression ?? `${Id} ${series(stat.Metric, stat.Stat, stat.Period)}`,
      ReturnData,
    ]);
    return [
      ...[alarm.AlarmDescription, metrics?.sort() ?? series(alarm, alarm.Statistic, alarm.Period)],
      ...[alarm.ComparisonOperator, alarm.Threshold, alarm.EvaluationPeriods],
      ...[alarm.DatapointsToAlarm ?? null, alarm.TreatMissingData],
      ...[alarm.AlarmActions.length, alarm.OKActions?.length ?? 0],
    ];
  };
  return {
    mapping: [
      ...[mapping.StartingPosition, mapping.BatchSize, mapping.MaximumRecordAgeInSeconds],
      ...[mapping.MaximumRetryAttempts ?? -1, mapping.FunctionResponseTypes],
      ...[mapping.MetricsConfig.Metrics, kindOf(mapping.DestinationConfig.OnFailure.Destination)],
    ].map(byDefault),
    alarms: ['#blocked-stream', '#discarded-records'].map(alarmOf),
    grants: rulesIn(all('IAM::Policy')[0].PolicyDocument.Statement),
    bucket: [
      Object.values(all('S3::Bucket')[0].PublicAccessBlockConfiguration),
      rulesIn(all('S3::BucketPolicy')[0].PolicyDocument.Statement),
    ],
  };
}

/** `resources` are those of the module, from `tofu show -json`. */
export function terraformStreamFacts(resources) {
  const all = (type) =>
    resources.filter((each) => each.type === `aws_${type}`).map(({ values }) => values);
  const [[mapping], [access]] = [
    'lambda_event_source_mapping',
    's3_bucket_public_access_block',
  ].map(all);
  const rulesOf = (type) => rulesIn(JSON.parse(all(type)[0].policy).Statement);
  const series = ({ namespace, metric_name, dimensions, statistic, stat, period }) =>
    [namespace, metric_name, Object.keys(dimensions)[0], statistic ?? stat, period].join(' ');
  const query = ({ id, expression, metric, return_data }) => [
    expression || `${id} ${series(metric[0])}`,
    return_data,
  ];
  return {
    mapping: [
      ...[mapping.starting_position, mapping.batch_size, mapping.maximum_record_age_in_seconds],
      ...[mapping.maximum_retry_attempts, mapping.function_response_types],
      mapping.metrics_config[0].metrics,
      kindOf(mapping.destination_config[0].on_failure[0].destination_arn),
    ],
    alarms: all('cloudwatch_metric_alarm').map((alarm) => [
      alarm.alarm_description,
      alarm.metric_name ? series(alarm) : alarm.metric_query.map(query).sort(),
      ...[alarm.comparison_operator, alarm.threshold, alarm.evaluation_periods],
      ...[alarm.datapoints_to_alarm, alarm.treat_missing_data],
      ...[alarm.alarm_actions.length, alarm.ok_actions?.length ?? 0],
    ]),
    grants: rulesOf('iam_role_policy'),
    bucket: [
      [
        ...[access.block_public_acls, access.block_public_policy],
        ...[access.ignore_public_acls, access.restrict_public_buckets],
      ],
      rulesOf('s3_bucket_policy'),
    ],
  };
}
