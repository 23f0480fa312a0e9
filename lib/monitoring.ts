import { Duration, Stack, Token } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  ComparisonOperator,
  type Dashboard,
  GraphWidget,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { ALARM_AGE_MS } from '../src/core/outage.js';
import { BACKLOG_CAP } from '../src/telemetry/cloudwatch.js';
import { type GivenTopic, prepareAlarmTopic } from './alarm-topic.js';
import { createDashboard } from './dashboard.js';
import type { TableMetrics } from './metrics.js';

export interface AlarmOptions {
  /**
   * Subscribed to the topic. SNS first sends it a link, which somebody must follow.
   *
   * @default - none; `semel doctor` fails until the topic has a subscriber
   */
  readonly email?: string;

  /**
   * Told when an alarm fires and when it clears.
   *
   * @default - a new topic
   */
  readonly topic?: GivenTopic;

  /**
   * How many operations in manual review raise the alarm, from 1 to 1,000.
   *
   * @default 10
   */
  readonly reviewBacklog?: number;

  /**
   * How long an operation may stay unresolved. By default, a record whose `verify` keeps failing
   * is in review by then.
   *
   * @default Duration.hours(2)
   */
  readonly oldestUnresolved?: Duration;
}

/** Each name is an alarm's construct id, and its entry in docs/runbook.md. */
const ALARM_SUMMARIES = {
  ReviewBacklog: 'Operations are piling up in manual review.',
  OldestUnresolved: 'An operation has been unresolved for too long.',
  PossibleDuplicate: 'Work that is not safe to repeat may have run twice.',
  SilentReconciler: 'The reconciler has stopped, so unknown outcomes are not being settled.',
  FailedPasses: 'Passes of the reconciler keep failing.',
  DeadLetters: "Messages are waiting in a consumer's dead-letter queue.",
  BlockedStream: 'A record has been holding up a shard, or the consumer has fallen behind.',
  DiscardedRecords: 'Lambda has given up on records of a stream.',
};

/** A condition must last for three periods, so that what heals by itself wakes nobody. */
const EVALUATION_PERIODS = 3;
const DEAD_LETTER_THRESHOLDS = { FailedPasses: 5, DeadLetters: 1 };

/** The alarms and the dashboard of one `Idempotency`. */
export class Monitoring {
  readonly alarms: Alarm[] = [];
  readonly dashboard: Dashboard | undefined;
  /** Absent when the alarms are turned off. */
  readonly topic: ITopic | undefined;

  private readonly deadLetterGraph = new GraphWidget({ title: 'Dead letters', width: 8 });

  constructor(
    construct: TableMetrics,
    props: { alarms: AlarmOptions | false; dashboard: boolean; interval: Duration },
  ) {
    this.topic = props.alarms ? prepareAlarmTopic(construct, props.alarms) : undefined;
    this.dashboard = props.dashboard ? createDashboard(construct, this.deadLetterGraph) : undefined;
    if (props.alarms) this.watchTable(construct, props.alarms, periodFor(props.interval));
  }

  /** Adds an alarm on a dead-letter queue, and its line on the dashboard. */
  watchDeadLetters(
    scope: Construct,
    name: keyof typeof DEAD_LETTER_THRESHOLDS,
    queue: IQueue,
  ): void {
    const depth = queue.metricApproximateNumberOfMessagesVisible();
    // A queue in another stack would make the table's stack depend on one that depends on it.
    if (this.dashboard && Stack.of(queue) === Stack.of(this.dashboard))
      this.deadLetterGraph.addLeftMetric(depth.with({ label: scope.node.id }));
    this.addAlarm(scope, name, {
      metric: depth,
      threshold: DEAD_LETTER_THRESHOLDS[name],
      evaluationPeriods: EVALUATION_PERIODS,
      // SQS stops reporting on a queue that is empty and idle.
      treatMissingData: TreatMissingData.NOT_BREACHING,
    });
  }

  private watchTable(construct: TableMetrics, options: AlarmOptions, period: Duration): void {
    const { reviewBacklog = 10, oldestUnresolved = Duration.millis(ALARM_AGE_MS) } = options;
    const reachable = reviewBacklog >= 1 && reviewBacklog <= BACKLOG_CAP;
    if (!reachable && !Token.isUnresolved(reviewBacklog)) {
      throw new Error(
        `${construct.node.path}: alarms.reviewBacklog is ${reviewBacklog}. Use 1 to ${BACKLOG_CAP}, ` +
          'which is as far as the reconciler counts.',
      );
    }
    // The minimum of a period is over the threshold only if every pass in it was.
    const lowestInPeriod = { period, statistic: 'Minimum' };
    // Missing data means that the reconciler has stopped, not that the backlog is gone.
    const gauge = {
      evaluationPeriods: EVALUATION_PERIODS,
      treatMissingData: TreatMissingData.IGNORE,
    };
    this.addAlarm(construct, 'ReviewBacklog', {
      metric: construct.metricReviewBacklog(lowestInPeriod),
      threshold: reviewBacklog,
      ...gauge,
    });
    this.addAlarm(construct, 'OldestUnresolved', {
      metric: construct.metricOldestUnresolvedAge(lowestInPeriod),
      threshold: oldestUnresolved.toSeconds(),
      ...gauge,
    });
    this.addAlarm(construct, 'SilentReconciler', {
      metric: construct.metricReconcilerHeartbeat({ period }),
      threshold: 1,
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: EVALUATION_PERIODS,
      treatMissingData: TreatMissingData.BREACHING,
    });
    // One event is enough here, because a second charge does not heal by itself.
    this.addAlarm(construct, 'PossibleDuplicate', {
      metric: construct.metricPossibleDuplicates(),
      threshold: 1,
      evaluationPeriods: EVALUATION_PERIODS,
      datapointsToAlarm: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    });
  }

  /** Does nothing when the alarms are turned off. */
  addAlarm(scope: Construct, name: keyof typeof ALARM_SUMMARIES, props: AlarmProps): void {
    if (!this.topic) return;
    const anchor = name.replace(/\B[A-Z]/g, '-$&').toLowerCase();
    const alarmDescription = `${ALARM_SUMMARIES[name]} Runbook: node_modules/semel/docs/runbook.md#${anchor}`;
    const alarm = new Alarm(scope, `${name}Alarm`, { ...props, alarmDescription });
    this.alarms.push(alarm);
    const action = new SnsAction(this.topic);
    alarm.addAlarmAction(action);
    // These two clear with time, and an OK message would suggest that they were dealt with.
    if (name !== 'PossibleDuplicate' && name !== 'DiscardedRecords') alarm.addOkAction(action);
  }
}

/** An alarm's period is long enough for one pass of the reconciler, which reports the data. */
function periodFor(interval: Duration): Duration {
  if (interval.isUnresolved()) return Duration.hours(1);
  if (interval.toMinutes() <= 1440) return Duration.minutes(Math.max(5, interval.toMinutes()));
  throw new Error(
    `reconcileEvery is ${interval.toHumanString()}, too rare for the alarms to watch. Use a day ` +
      'or less, or set alarms: false.',
  );
}
