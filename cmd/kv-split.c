/* kv-split: deal a mapper's output into one shard for each reducer. */
#include "common/cli.h"
#include "kv/shuffle.h"

int
main(int argc, char **argv)
{
	struct kv_destination to = {0};
	int64_t shards = 0;
	bool allow_empty = false;
	const struct cli_option options[] = {
		CLI_COUNT('n', "shards", &shards, "the number of shards"),
		CLI_TEXT('o', "output", "PREFIX", &to.path, "write PREFIX1 to PREFIXN"),
		CLI_FLAG(0, "allow-empty", &allow_empty,
	                 "take an empty input as no lines, not as a failure"),
		CLI_TEXT_FORM(&to.text), CLI_END};
	const struct cli_command command = {
		"kv-split", "[FILE]...",
		"Split streams, or plain key<TAB>value lines, into shards by key.",
		"xpcs-map --qmap q.h5 --part 1/3 run.imm | kv-split -n 4 -o part1.shard", options};
	const struct paths paths = cli_parse(argc, argv, &command);
	struct kv_either input;
	struct error err;

	if (shards == 0 || to.path == NULL)
		cli_misuse("both -n and -o are needed");
	if (shards > KV_SHARDS_MAX)
		cli_misuse("-n is at most %d", KV_SHARDS_MAX);
	cli_check(allow_empty ? kv_either_open_trusting(&input, paths, &err)
	                      : kv_either_open(&input, paths, &err),
	          &err);
	cli_check(kv_split(&input, (uint32_t)shards, to, &err), &err);
	kv_either_close(&input);
	return cli_finish();
}
