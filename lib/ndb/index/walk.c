#include "ndb/index/walk.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>

#include "base/report.h"

static void
append_name(struct buffer *path, const char *name, size_t size)
{
	if (size == 2 && memcmp(name, "..", 2) == 0)
		while (path->size > 0 && path->data[--path->size] != '/')
			;
	else if (size > 1 || (size == 1 && name[0] != '.'))
		buffer_printf(path, "/%.*s", (int)size, name);
}

char *
ndb_resolve(const char *path, struct error *err)
{
	struct buffer known = {0};
	char *real = realpath(path[0] == '/' ? "/" : ".", NULL);

	while (real != NULL && *(path += strspn(path, "/")) != '\0') {
		const size_t size = strcspn(path, "/");

		known.size = 0;
		buffer_text(&known, strcmp(real, "/") == 0 ? "" : real);
		append_name(&known, path, size);
		free(real);
		const char *joined = known.size > 0 ? buffer_string(&known) : "/";
		real = known.failed ? NULL : realpath(joined, NULL);
		if (real == NULL && !known.failed)
			real = strdup(joined);
		path += size;
	}
	buffer_free(&known);
	if (real == NULL)
		error_fill(err, ERROR_SYSTEM, "cannot resolve a path");
	return real;
}

static void
warn_unreadable(struct ndb_listing *listing, const char *path, int code)
{
	report_warning("%s: %s", path, strerror(code));
	listing->problems++;
}

static void
add(struct ndb_listing *listing, const FTSENT *node)
{
	const struct ndb_path found = {realpath(node->fts_path, NULL), node->fts_level == 0};

	if (found.path == NULL) {
		warn_unreadable(listing, node->fts_path, errno);
		return;
	}
	buffer_append(&listing->paths, &found, sizeof found);
	if (listing->paths.failed)
		free(found.path);
}

static void
visit(FTS *tree, FTSENT *node, const char *pattern, bool may_be_gone, struct ndb_listing *listing)
{
	const bool named = node->fts_level == 0;

	if (!named && node->fts_name[0] == '.') {
		fts_set(tree, node, FTS_SKIP);
		return;
	}
	const bool wanted = named || pattern == NULL || fnmatch(pattern, node->fts_name, 0) == 0;
	switch (node->fts_info) {
	case FTS_F:
	case FTS_DEFAULT:
		if (named || (wanted && node->fts_info == FTS_F))
			add(listing, node);
		break;
	case FTS_SLNONE:
		if (wanted && !may_be_gone)
			warn_unreadable(listing, node->fts_path, ENOENT);
		break;
	case FTS_NS:
	case FTS_DNR:
	case FTS_ERR:
		if (node->fts_errno != ENOENT || (named && !may_be_gone))
			warn_unreadable(listing, node->fts_path, node->fts_errno);
		break;
	default:
		break;
	}
}

static int
compare_paths(const void *left, const void *right)
{
	const struct ndb_path *a = left, *b = right;
	const int order = strcmp(a->path, b->path);

	return order != 0 ? order : b->named - a->named;
}

static void
keep_each_once(struct buffer *paths)
{
	struct ndb_path *path = BUFFER_ITEMS(paths, struct ndb_path);
	const size_t count = BUFFER_COUNT(paths, struct ndb_path);
	size_t last = 0;

	if (count == 0)
		return;
	qsort(path, count, sizeof *path, compare_paths);
	for (size_t i = 1; i < count; i++)
		if (strcmp(path[i].path, path[last].path) == 0)
			free(path[i].path);
		else
			path[++last] = path[i];
	paths->size = (last + 1) * sizeof *path;
}

int
ndb_walk(struct paths operands, const char *pattern, bool may_be_gone, struct ndb_listing *listing,
         struct error *err)
{
	for (size_t i = 0; i < operands.count; i++) {
		char *const roots[] = {(char *)operands.names[i], NULL};
		FTS *tree = fts_open(roots, FTS_LOGICAL, NULL);

		if (tree == NULL)
			return error_system(err, "'%s'", operands.names[i]);
		for (FTSENT *node; (node = fts_read(tree)) != NULL;)
			visit(tree, node, pattern, may_be_gone, listing);
		if (errno != 0)
			warn_unreadable(listing, operands.names[i], errno);
		fts_close(tree);
	}
	keep_each_once(&listing->paths);
	return buffer_check(&listing->paths, err);
}

void
ndb_listing_free(struct ndb_listing *listing)
{
	for (size_t i = 0; i < BUFFER_COUNT(&listing->paths, struct ndb_path); i++)
		free(BUFFER_ITEMS(&listing->paths, struct ndb_path)[i].path);
	buffer_free(&listing->paths);
}
