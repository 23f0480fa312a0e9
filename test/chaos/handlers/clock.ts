// A process whose clock the run sets forward, to the same time as that of every other process.
const realNow = Date.now;

export function onShiftedClock(handler) {
  return ({ shiftMs, event }, context) => {
    // The invocation's deadline was set by the real clock.
    Date.now = realNow;
    const endsAtMs = realNow() + context.getRemainingTimeInMillis();
    Date.now = () => realNow() + shiftMs;
    const getRemainingTimeInMillis = () => Math.max(0, endsAtMs - realNow());
    return handler(event, { ...context, getRemainingTimeInMillis });
  };
}
