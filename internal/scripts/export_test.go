package scripts

const MaxPipeline = maxPipeline
