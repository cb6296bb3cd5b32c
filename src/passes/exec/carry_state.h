#pragma once

// On an argument and a result of a function: the name of the variable that is to replace both.
#define EXEC_CARRIED "exec.carried"
