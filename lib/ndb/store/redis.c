/* The index in a Redis server.  Scripts make each change, and each search, one step. */
#include <hiredis/hiredis.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/number.h"
#include "ndb/store/backend.h"

#define SCHEME "redis://"
#define VERSION_KEY "sluice:ndb:version"
#define RECORDS_KEY "sluice:ndb:records"
#define PATHS_KEY "sluice:ndb:paths"
#define KEYS "3 " RECORDS_KEY " " PATHS_KEY " sluice:ndb:slots"

enum { CONNECT_SECONDS = 10, REPLY_SECONDS = 120, HOST_MAX = 256 };

/* A full server refuses only the first write of a script, so the largest comes first. */
static const char PUT[] = "redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) "
			  "redis.call('ZADD', KEYS[2], 0, ARGV[1]) "
			  "return redis.call('ZADD', KEYS[3], ARGV[2], ARGV[1])";

static const char REMOVE[] = "redis.call('ZREM', KEYS[3], ARGV[1]) "
			     "redis.call('ZREM', KEYS[2], ARGV[1]) "
			     "return redis.call('HDEL', KEYS[1], ARGV[1])";

static const char FETCH[] =
	"local found = {} "
	"for first, last in string.gmatch(ARGV[1], '(%d+) (%d+)') do "
	"  for _, path in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], first, last)) do "
	"    found[#found + 1] = path "
	"    found[#found + 1] = redis.call('HGET', KEYS[1], path) or '' "
	"  end "
	"end "
	"return found";

struct server {
	redisContext *link;
	redisReply *reply; /* to the latest command */
};

struct address {
	char host[HOST_MAX];
	int64_t port, database;
};

/* A server that has gone must give a message, where SIGPIPE would end the program in silence. */
static redisReply *
exchange(redisContext *link, const char *format, va_list arguments)
{
	sigset_t broken_pipe, before;

	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
	redisReply *reply = redisvCommand(link, format, arguments);
	if (reply == NULL)
		sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return reply;
}

/* The format is that of hiredis.  1 for a reply of this type, 0 for none, or -1. */
static int
ask(struct server *server, int type, struct error *err, const char *format, ...)
{
	va_list arguments;

	freeReplyObject(server->reply);
	va_start(arguments, format);
	const redisReply *reply = server->reply = exchange(server->link, format, arguments);
	va_end(arguments);
	if (reply == NULL)
		return error_set(err, "no answer from a Redis server: %s", server->link->errstr);
	if (reply->type == REDIS_REPLY_ERROR)
		return error_set(err, "the server says: %s%s", reply->str,
		                 strstr(reply->str, "NOAUTH") ? "; set $SLUICE_REDIS_PASSWORD"
		                                              : "");
	if (reply->type == REDIS_REPLY_NIL && type == REDIS_REPLY_STRING)
		return 0;
	bool ok = reply->type == type;
	for (size_t i = 0; ok && type == REDIS_REPLY_ARRAY && i < reply->elements; i++)
		ok = reply->element[i]->type == REDIS_REPLY_STRING;
	return ok ? 1 : error_set(err, "the server's answer is not that of a frame index");
}

static bool
parse_address(const char *name, struct address *address)
{
	if (strncmp(name, SCHEME, strlen(SCHEME)) != 0)
		return false;
	const char *host = name + strlen(SCHEME), *end = host + strcspn(host, "/");
	const char *colon = memrchr(host, ':', (size_t)(end - host));

	if (colon == NULL ||
	    !number_parse_int(colon + 1, (size_t)(end - colon - 1), &address->port))
		return false;
	size_t size = (size_t)(colon - host);
	if (size > 2 && host[0] == '[' && colon[-1] == ']') {
		host++;
		size -= 2;
	}
	if (size == 0 || size >= HOST_MAX || address->port < 1 || address->port > UINT16_MAX)
		return false;
	memcpy(address->host, host, size);
	return end[0] == '\0' || end[1] == '\0' ||
	       number_parse_int(end + 1, strlen(end + 1), &address->database);
}

static int
log_in(struct server *server, const struct address *address, struct error *err)
{
	const char *user = getenv("SLUICE_REDIS_USER"), *password = getenv("SLUICE_REDIS_PASSWORD");
	int status = 0;

	if (password != NULL && user != NULL)
		status = ask(server, REDIS_REPLY_STATUS, err, "AUTH %s %s", user, password);
	else if (password != NULL)
		status = ask(server, REDIS_REPLY_STATUS, err, "AUTH %s", password);
	if (status < 0 || address->database == 0)
		return status;
	return ask(server, REDIS_REPLY_STATUS, err, "SELECT %lld", (long long)address->database);
}

static int
check_version(struct server *server, enum ndb_access access, struct error *err)
{
	int64_t version = 0;

	if (access == NDB_CREATE &&
	    ask(server, REDIS_REPLY_INTEGER, err, "SETNX " VERSION_KEY " %d", NDB_VERSION) < 0)
		return -1;
	const int status = ask(server, REDIS_REPLY_STRING, err, "GET " VERSION_KEY);
	if (status <= 0)
		return status < 0 ? -1
		                  : error_set(err, "holds no frame index; make one with ndb-index");
	number_parse_int(server->reply->str, server->reply->len, &version);
	return ndb_check_version(version, err);
}

static int
open_server(void *state, const char *name, enum ndb_access access, struct error *err)
{
	struct server *server = state;
	struct address address = {0};

	if (!parse_address(name, &address))
		return error_misuse(err,
		                    "expected a file, redis://HOST:PORT or redis://HOST:PORT/DB");
	server->link = redisConnectWithTimeout(address.host, (int)address.port,
	                                       (struct timeval){.tv_sec = CONNECT_SECONDS});
	if (server->link == NULL)
		return error_memory(err);
	if (server->link->err != 0 ||
	    redisSetTimeout(server->link, (struct timeval){.tv_sec = REPLY_SECONDS}) != REDIS_OK)
		return error_set(err, "cannot reach the server: %s", server->link->errstr);
	return log_in(server, &address, err) < 0 ? -1 : check_version(server, access, err);
}

static void
close_server(void *state)
{
	struct server *server = state;

	freeReplyObject(server->reply);
	redisFree(server->link);
}

static int
get(void *state, const char *path, struct buffer *record, struct error *err)
{
	struct server *server = state;
	const int status = ask(server, REDIS_REPLY_STRING, err, "HGET " RECORDS_KEY " %s", path);

	if (status > 0)
		buffer_append(record, server->reply->str, server->reply->len);
	return status;
}

static int
put(void *state, const char *path, int64_t slot, const struct buffer *record, struct error *err)
{
	const int status = ask(state, REDIS_REPLY_INTEGER, err, "EVAL %s " KEYS " %s %lld %b", PUT,
	                       path, (long long)slot, record->data, record->size);

	return status < 0 ? -1 : 0;
}

static int
remove_file(void *state, const char *path, struct error *err)
{
	struct server *server = state;

	if (ask(server, REDIS_REPLY_INTEGER, err, "EVAL %s " KEYS " %s", REMOVE, path) < 0)
		return -1;
	return server->reply->integer > 0;
}

static int
list(void *state, const char *from, const char *end, struct buffer *paths, struct error *err)
{
	struct server *server = state;

	if (ask(server, REDIS_REPLY_ARRAY, err, "ZRANGEBYLEX " PATHS_KEY " [%s (%s", from, end) < 0)
		return -1;
	for (size_t i = 0; i < server->reply->elements; i++) {
		const char *path = server->reply->element[i]->str;

		buffer_append(paths, path, strlen(path) + 1);
	}
	return 0;
}

static int
fetch(void *state, const struct ndb_slots *slots, size_t count, ndb_receiver *receive,
      void *context, struct error *err)
{
	struct server *server = state;
	struct buffer numbers = {0};

	for (size_t i = 0; i < count; i++)
		buffer_printf(&numbers, "%lld %lld,", (long long)slots[i].first,
		              (long long)slots[i].last);
	int status = ask(server, REDIS_REPLY_ARRAY, err, "EVAL %s " KEYS " %s", FETCH,
	                 buffer_string(&numbers));
	if (buffer_check(&numbers, err) < 0)
		status = -1;
	buffer_free(&numbers);
	for (size_t i = 0; status >= 0 && i + 1 < server->reply->elements; i += 2) {
		redisReply *const *pair = server->reply->element + i;

		status = receive(context, pair[0]->str, pair[1]->str, pair[1]->len, err);
	}
	return status < 0 ? -1 : 0;
}

const struct ndb_backend ndb_redis = {sizeof(struct server), open_server, close_server, get, put,
                                      remove_file,           list,        fetch};
