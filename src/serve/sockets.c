#include "serve/sockets.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "serve/log.h"

static int listen_on(const struct sockaddr *address, socklen_t size) {
  int listener = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener < 0) return -1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, address, size) == 0 && listen(listener, SOMAXCONN) == 0) return listener;
  int cause = errno;
  close(listener);
  errno = cause;
  return -1;
}

static bool is_loopback(const struct sockaddr *address) {
  if (address->sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
  return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

int listen_on_port(const char *host, int port, const char *protocol) {
  char service[16];
  snprintf(service, sizeof service, "%d", port);
  struct addrinfo *found;
  int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
  if (status) return log_line("--host %s: %s", host, gai_strerror(status)), -1;
  int listener = listen_on(found->ai_addr, found->ai_addrlen);
  if (listener < 0)
    log_line("cannot listen on %s:%d: %s", host, port, strerror(errno));
  else
    log_line("%s on %s:%d%s", protocol, host, port,
             is_loopback(found->ai_addr)
                 ? ", for this machine only (loopback); --host=0.0.0.0 serves others too"
                 : "");
  freeaddrinfo(found);
  return listener;
}

int listen_on_path(const char *path, const char *protocol) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct stat old;
  if (snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >=
      (int)sizeof address.sun_path)
    return log_line("cannot listen on %s: the path is too long", path), -1;
  if (lstat(path, &old) == 0 && S_ISSOCK(old.st_mode)) unlink(path);
  int listener = listen_on((struct sockaddr *)&address, sizeof address);
  if (listener < 0)
    log_line("cannot listen on %s: %s", path, strerror(errno));
  else
    log_line("%s on %s", protocol, path);
  return listener;
}
