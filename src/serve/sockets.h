// Listening, and the two transports.
#pragma once

#include "base/error.h"

enum { MAX_CONNECTIONS = 8192 }; // For each transport.

// These give a socket that does not block, or -1 after they have said why.
int listen_on_port(const char *host, int port, const char *protocol);
int listen_on_path(const char *path, const char *protocol);

// Each takes sockets that listen. After the second function it accepts no more connections, and the
// third closes those that it has.
bool rest_start(int listener);
void rest_quiesce(void);
void rest_stop(void);

bool grpc_start(int listener, int other_listener); // Either may be -1.
void grpc_quiesce(void);
void grpc_stop(void);
