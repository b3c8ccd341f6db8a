/*
 * What every command shares: one table that drives both parsing and --help,
 * messages, the progress line and exit statuses.  Only this layer prints or exits.
 */
#ifndef SLUICE_CLI_H
#define SLUICE_CLI_H

#include <stdnoreturn.h>

#include "base/error.h"
#include "base/io.h"
#include "base/output.h"
#include "base/quantity.h"
#include "base/watch.h"

/* Store the meaning of `text` in *target; on failure say what was expected. */
typedef int cli_parser(const char *text, void *target, struct error *err);

struct cli_option {
	char letter; /* 0 for none */
	const char *name;
	const char *argument; /* its name in --help; NULL for a flag */
	cli_parser *parse;
	void *target;
	const char *help;
	bool incidental; /* does not change the result, so cli_history() omits it */
	bool adds_up;    /* each use counts; of any other option, the last value is used */
};

struct cli_command {
	const char *name;
	const char *operands; /* such as "[FILE]..."; NULL if it takes none */
	const char *summary;
	const char *example;
	const struct cli_option *options;
};

/* The values of an option that may be repeated, in the order given. */
struct cli_list {
	const char **items;
	size_t count;
};

cli_parser cli_parse_flag, cli_parse_text, cli_parse_input, cli_parse_list, cli_parse_inputs;
cli_parser cli_parse_int, cli_parse_count, cli_parse_double, cli_parse_positive, cli_parse_size;
cli_parser cli_parse_threads, cli_parse_part, cli_parse_seconds, cli_parse_metres, cli_parse_range;

/* For a command's own parsers: a quantity above 0, and two sides such as 640x480 or 640. */
MUST_CHECK int cli_parse_quantity(const char *text, unsigned kinds, double *value,
                                  struct error *err);
MUST_CHECK int cli_parse_sides(const char *text, int64_t most, int64_t sides[2], struct error *err);

/* clang-format off */
/* The conditional makes the compiler check the target's type. */
#define CLI_TYPED(type, target) (1 ? (target) : (type *)0) /* NOLINT(bugprone-macro-parentheses) */

#define CLI_CUSTOM(letter, name, argument, parse, target, help) \
	{letter, name, argument, parse, target, help, false}
#define CLI_REPEATED(letter, name, argument, parse, target, help) \
	{letter, name, argument, parse, target, help, false, true}
#define CLI_FLAG(letter, name, target, help) \
	CLI_CUSTOM(letter, name, NULL, cli_parse_flag, CLI_TYPED(bool, target), help)
#define CLI_TEXT(letter, name, argument, target, help) \
	CLI_CUSTOM(letter, name, argument, cli_parse_text, CLI_TYPED(const char *, target), help)
#define CLI_LIST(letter, name, argument, target, help) \
	CLI_REPEATED(letter, name, argument, cli_parse_list, CLI_TYPED(struct cli_list, target), help)
/* Files that are read, and which no output may replace. */
#define CLI_INPUT(letter, name, target, help) \
	CLI_CUSTOM(letter, name, "FILE", cli_parse_input, CLI_TYPED(const char *, target), help)
#define CLI_INPUTS(letter, name, target, help) \
	CLI_REPEATED(letter, name, "FILE", cli_parse_inputs, CLI_TYPED(struct cli_list, target), help)
/* A whole number from 0, and one from 1. */
#define CLI_INT(letter, name, target, help) \
	CLI_CUSTOM(letter, name, "N", cli_parse_int, CLI_TYPED(int64_t, target), help)
#define CLI_COUNT(letter, name, target, help) \
	CLI_CUSTOM(letter, name, "N", cli_parse_count, CLI_TYPED(int64_t, target), help)
/* A finite number, and one above 0. */
#define CLI_DOUBLE(letter, name, argument, target, help) \
	CLI_CUSTOM(letter, name, argument, cli_parse_double, CLI_TYPED(double, target), help)
#define CLI_POSITIVE(letter, name, argument, target, help) \
	CLI_CUSTOM(letter, name, argument, cli_parse_positive, CLI_TYPED(double, target), help)
/* A time above 0, in seconds unless it has a unit. */
#define CLI_SECONDS(name, target, help) \
	CLI_CUSTOM(0, name, "TIME", cli_parse_seconds, CLI_TYPED(double, target), help)
/* Two doubles, the lower first. */
#define CLI_RANGE(name, argument, target, help) \
	CLI_CUSTOM(0, name, argument, cli_parse_range, CLI_TYPED(double, target), help)

/* The options of sluice(7).  cli_parse() sets the defaults of -j, -S and --part. */
#define CLI_OUTPUT(target, help) \
	{'o', "output", "FILE", cli_parse_text, CLI_TYPED(const char *, target), help, true}
#define CLI_THREADS(target) \
	{'j', "threads", "N", cli_parse_threads, CLI_TYPED(int, target), \
	 "threads (default: the CPUs allowed)", true}
#define CLI_MEMORY(target) \
	{'S', "memory", "SIZE", cli_parse_size, CLI_TYPED(size_t, target), \
	 "memory for data, such as 500M (default: 1G)", true}
#define CLI_PART(target) \
	{0, "part", "I/N", cli_parse_part, CLI_TYPED(struct part, target), \
	 "read only the I-th of N consecutive shares of the input", true}
#define CLI_TEXT_FORM(target) \
	{0, "text", NULL, cli_parse_flag, CLI_TYPED(bool, target), "write the stream as text", true}
#define CLI_INCOMPLETE(target) \
	CLI_FLAG(0, "incomplete", target, "go on although parts or shards are missing")
#define CLI_REPEATS(target) \
	CLI_FLAG(0, "allow-repeats", target, "count inputs with the same content, each time")
#define CLI_END {0}
/* clang-format on */

/*
 * Parse the command line, which also handles --help, --version and --quiet.
 * Returns the operands, which are watched as inputs; with none, "-".
 */
struct paths cli_parse(int argc, char **argv, const struct cli_command *command);

/* Whether the option of this long name was on the command line. */
bool cli_given(const char *name);

/* The index of `text` among `names`, which end with NULL; anything else is misuse. */
int cli_choose(const char *option, const char *text, const char *const *names);

/* The command and the options that shape its result, quoted for a shell; no operands. */
const char *cli_history(void);

/* The end of main(): let all output files appear, or die.  Returns the exit status, 0. */
int cli_finish(void);

/* Print the message, remove unfinished outputs and exit with 1 or 2. */
noreturn void cli_die(const struct error *err);
noreturn void cli_misuse(const char *format, ...) PRINTF_LIKE(1);

static inline void
cli_check(int status, const struct error *err)
{
	if (status < 0)
		cli_die(err);
}

/* output_open(), or die. */
struct output *cli_output(const char *path);

#endif
