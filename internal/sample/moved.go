package sample

// Moment is Timing.
type Moment = Timing
