/* The index in a Redis server.  A script makes each change one step; a query needs no script. */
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
#define SLOTS_KEY "sluice:ndb:slots"
#define KEYS "3 " RECORDS_KEY " " PATHS_KEY " " SLOTS_KEY

enum {
	CONNECT_SECONDS = 10,
	REPLY_SECONDS = 120,
	HOST_MAX = 256,
	FETCH_TRIES = 8,
	COMMAND_WORDS = 2
};

/* A full server refuses only the first write of a script, so the largest comes first. */
static const char PUT[] = "redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) "
			  "redis.call('ZADD', KEYS[2], 0, ARGV[1]) "
			  "return redis.call('ZADD', KEYS[3], ARGV[2], ARGV[1])";

static const char REMOVE[] = "redis.call('ZREM', KEYS[3], ARGV[1]) "
			     "redis.call('ZREM', KEYS[2], ARGV[1]) "
			     "return redis.call('HDEL', KEYS[1], ARGV[1])";

struct address {
	char host[HOST_MAX];
	int64_t port, database;
};

struct server {
	struct address address;
	redisContext *link;
	redisReply *reply; /* to the latest command */
};

/*
 * Send the commands that wait, and take the next reply: 1 for one of this type, 0 for none, or -1.
 * A server that has gone must give a message, where SIGPIPE would end the program in silence.
 */
static int
take_reply(struct server *server, int type, struct error *err)
{
	sigset_t broken_pipe, before;
	void *received = NULL;

	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
	if (server->link->err != 0 || redisGetReply(server->link, &received) != REDIS_OK)
		sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	freeReplyObject(server->reply);
	const redisReply *reply = server->reply = received;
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
		ok = reply->element[i]->type == REDIS_REPLY_STRING ||
		     reply->element[i]->type == REDIS_REPLY_NIL;
	return ok ? 1 : error_set(err, "the server's answer does not fit a frame index");
}

static int
log_in(struct server *server, struct error *err)
{
	const char *user = getenv("SLUICE_REDIS_USER"), *password = getenv("SLUICE_REDIS_PASSWORD");

	if (password != NULL && user != NULL)
		redisAppendCommand(server->link, "AUTH %s %s", user, password);
	else if (password != NULL)
		redisAppendCommand(server->link, "AUTH %s", password);
	if (password != NULL && take_reply(server, REDIS_REPLY_STATUS, err) < 0)
		return -1;
	if (server->address.database == 0)
		return 0;
	redisAppendCommand(server->link, "SELECT %lld", (long long)server->address.database);
	return take_reply(server, REDIS_REPLY_STATUS, err);
}

static int
connect_to(struct server *server, struct error *err)
{
	redisContext *link =
		redisConnectWithTimeout(server->address.host, (int)server->address.port,
	                                (struct timeval){.tv_sec = CONNECT_SECONDS});

	if (link == NULL)
		return error_memory(err);
	redisFree(server->link);
	server->link = link;
	if (link->err != 0 ||
	    redisSetTimeout(link, (struct timeval){.tv_sec = REPLY_SECONDS}) != REDIS_OK)
		return error_set(err, "cannot reach the server: %s", link->errstr);
	return log_in(server, err);
}

/*
 * One command, in the format of hiredis.  A server closes a link that is idle while a long file
 * is read, so the command is sent once more on a new link.  To repeat any of them does no harm.
 */
static int
ask(struct server *server, int type, struct error *err, const char *format, ...)
{
	for (bool again = false;; again = true) {
		va_list arguments;

		va_start(arguments, format);
		redisvAppendCommand(server->link, format, arguments);
		va_end(arguments);
		const int status = take_reply(server, type, err);
		if (server->reply != NULL || again)
			return status;
		if (connect_to(server, err) < 0)
			return -1;
	}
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
	if (ndb_check_version(version, err) < 0)
		return -1;
	if (access != NDB_CREATE || version == NDB_VERSION) /* old records stay as they are */
		return 0;
	return ask(server, REDIS_REPLY_STATUS, err, "SET " VERSION_KEY " %d", NDB_VERSION);
}

static int
open_server(void *state, const char *name, enum ndb_access access, struct error *err)
{
	struct server *server = state;

	if (!parse_address(name, &server->address))
		return error_misuse(err,
		                    "expected a file, redis://HOST:PORT or redis://HOST:PORT/DB");
	return connect_to(server, err) < 0 ? -1 : check_version(server, access, err);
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
put(void *state, const struct ndb_stored *file, struct error *err)
{
	const int status = ask(state, REDIS_REPLY_INTEGER, err, "EVAL %s " KEYS " %s %lld %b", PUT,
	                       file->entry->path, (long long)file->slot, file->record->data,
	                       file->record->size);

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

/* Append the paths of the latest reply; a NUL follows each. */
static void
take_paths(const struct server *server, struct buffer *paths)
{
	for (size_t i = 0; i < server->reply->elements; i++) {
		const char *path = server->reply->element[i]->str;

		if (path != NULL)
			buffer_append(paths, path, strlen(path) + 1);
	}
}

static int
list(void *state, const char *from, const char *end, struct buffer *paths, struct error *err)
{
	if (ask(state, REDIS_REPLY_ARRAY, err, "ZRANGEBYLEX " PATHS_KEY " [%s (%s", from, end) < 0)
		return -1;
	take_paths(state, paths);
	return 0;
}

/* The first search goes alone, as it may find the link closed.  The rest go together. */
static int
find_paths(struct server *server, const struct ndb_slots *slots, size_t count, struct buffer *paths,
           struct error *err)
{
	static const char SEARCH[] = "ZRANGEBYSCORE " SLOTS_KEY " %lld %lld";

	paths->size = 0;
	if (ask(server, REDIS_REPLY_ARRAY, err, SEARCH, (long long)slots->first,
	        (long long)slots->last) < 0)
		return -1;
	take_paths(server, paths);
	for (size_t i = 1; i < count; i++)
		redisAppendCommand(server->link, SEARCH, (long long)slots[i].first,
		                   (long long)slots[i].last);
	for (size_t i = 1; i < count; i++) {
		if (take_reply(server, REDIS_REPLY_ARRAY, err) < 0)
			return -1;
		take_paths(server, paths);
	}
	return buffer_check(paths, err);
}

static int
compare_words(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/*
 * Get the records of the paths in one step.  `words` becomes the command, with each path once:
 * a file that grows may be found in two tiers.  1, 0 if a record has gone meanwhile, or -1.
 */
static int
get_records(struct server *server, const struct buffer *paths, struct buffer *words,
            struct error *err)
{
	static const char *const command[COMMAND_WORDS] = {"HMGET", RECORDS_KEY};
	size_t count = COMMAND_WORDS;

	words->size = 0;
	buffer_append(words, command, sizeof command);
	for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
		buffer_append(words, &(const char *){paths->data + at}, sizeof(const char *));
	if (buffer_check(words, err) < 0)
		return -1;
	const char **word = BUFFER_ITEMS(words, const char *);
	const size_t total = BUFFER_COUNT(words, const char *);

	qsort(word + COMMAND_WORDS, total - COMMAND_WORDS, sizeof *word, compare_words);
	for (size_t i = COMMAND_WORDS; i < total; i++)
		if (strcmp(word[i], word[count - 1]) != 0)
			word[count++] = word[i];
	redisAppendCommandArgv(server->link, (int)count, word, NULL);
	if (take_reply(server, REDIS_REPLY_ARRAY, err) < 0)
		return -1;
	if (server->reply->elements != count - COMMAND_WORDS)
		return error_set(err, "the server's answer does not fit a frame index");
	for (size_t i = 0; i < server->reply->elements; i++)
		if (server->reply->element[i]->type == REDIS_REPLY_NIL)
			return 0;
	return 1;
}

/* A file that has gone between the two steps may have moved, so the search is repeated. */
static int
fetch(void *state, const struct ndb_slots *slots, size_t count, ndb_receiver *receive,
      void *context, struct error *err)
{
	struct server *server = state;
	struct buffer paths = {0}, words = {0};
	int status = 0;

	for (int tries = 0; status == 0 && tries < FETCH_TRIES; tries++)
		status = find_paths(server, slots, count, &paths, err) < 0 ? -1
		         : paths.size == 0                                 ? 1
		                           : get_records(server, &paths, &words, err);
	for (size_t i = 0; status >= 0 && paths.size > 0 && i < server->reply->elements; i++) {
		const redisReply *record = server->reply->element[i];

		if (record->type == REDIS_REPLY_STRING)
			status = receive(context,
			                 BUFFER_ITEMS(&words, const char *)[COMMAND_WORDS + i],
			                 record->str, record->len, err);
	}
	buffer_free(&paths);
	buffer_free(&words);
	return status < 0 ? -1 : 0;
}

const struct ndb_backend ndb_redis = {sizeof(struct server), open_server, close_server, get, put,
                                      remove_file,           list,        fetch};
