// The form of an `exec.pipeline` (docs/streams.md).
#pragma once

// Its functions.
enum { STAGE_CONDITION, STAGE_LEAD, STAGE_WORK, STAGE_TAIL, STAGE_COUNT };
// The slots in which it keeps the iterations that are under way.
enum { PIPELINE_WINDOWS = 3 };
