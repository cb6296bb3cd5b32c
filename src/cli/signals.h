// How the commands end on a signal: with a message, and with no partial file left.
#pragma once

#include <signal.h>

#include "base/file_log.h"

enum { EXIT_INTERRUPTED = 128 + SIGINT };

// `timeout` may be 0, for none.
void catch_signals(double timeout);
bool was_interrupted(void);
// A fault, such as SIGBUS, is an error about the file if one of these has been overwritten. NULL
// ends that.
void blame_faults_on(const FileLog *files);
