#include "common/cli.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/report.h"
#include "base/shell.h"
#include "base/watch.h"
#include "common/blas.h"
#include "common/console.h"

enum { OPTIONS_MAX = 96, FIRST_LONG_CODE = 256, HELP_COLUMN = 26 };

static const size_t DEFAULT_MEMORY = (size_t)1 << 30;

static const struct cli_command *running;
static struct cli_option options[OPTIONS_MAX]; /* the command's, then those of every tool */
static const char *given[OPTIONS_MAX];         /* the last value; "" for a flag */
static size_t option_count;
static struct buffer history;
static bool wants_help, wants_version, wants_quiet;

noreturn void
cli_die(const struct error *err)
{
	console_say(err->text);
	output_abandon_all();
	/* Not exit(): libraries with files still open would add messages of their own. */
	_exit(err->kind == ERROR_MISUSE ? 2 : 1);
}

noreturn void
cli_misuse(const char *format, ...)
{
	struct error err;
	char text[sizeof err.text];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	error_misuse(&err, "%s; see %s --help", text, running->name);
	cli_die(&err);
}

static void
describe_option(const struct cli_option *option)
{
	int width = option->letter != 0 ? printf("  -%c, ", option->letter) : printf("      ");

	width += printf("--%s", option->name);
	if (option->argument != NULL)
		width += printf(" %s", option->argument);
	if (width >= HELP_COLUMN - 1) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static noreturn void
answer_and_exit(void)
{
	struct error err;

	if (wants_help) {
		printf("Usage: %s [OPTION]...%s%s\n%s\n\n", running->name,
		       running->operands != NULL ? " " : "",
		       running->operands != NULL ? running->operands : "", running->summary);
		for (size_t i = 0; i < option_count; i++)
			describe_option(&options[i]);
		printf("\nExample:\n  %s\n\nSee %s(1).\n", running->example, running->name);
	} else {
		printf("%s (Sluice) %s\n", running->name, SLUICE_VERSION);
	}
	if (fflush(stdout) != 0)
		cli_check(error_system(&err, "stdout"), &err);
	exit(0);
}

static int
default_threads(void)
{
	const char *chosen = getenv("SLUICE_THREADS");
	int threads = cpu_count();
	struct error err;

	if (chosen != NULL && chosen[0] != '\0' && cli_parse_threads(chosen, &threads, &err) < 0)
		cli_misuse("SLUICE_THREADS is '%s': %s", chosen, err.text);
	return threads;
}

static void
add_options(const struct cli_option *option)
{
	for (; option->name != NULL && option_count < OPTIONS_MAX; option++) {
		options[option_count++] = *option;
		if (option->parse == cli_parse_threads)
			*(int *)option->target = default_threads();
		if (option->parse == cli_parse_part)
			*(struct part *)option->target = PART_WHOLE;
		if (option->letter == 'S' && option->parse == cli_parse_size)
			*(size_t *)option->target = DEFAULT_MEMORY;
	}
}

static void
apply(size_t index, const char *value)
{
	const struct cli_option *option = &options[index];
	const bool single_file = option->parse == cli_parse_input;
	struct error err;

	if (given[index] != NULL && single_file)
		cli_misuse("--%s is given twice, but takes one file", option->name);
	if (option->parse(value, option->target, &err) < 0)
		cli_misuse("--%s '%s': %s", option->name, value, err.text);
	if (given[index] != NULL && value != NULL && !option->adds_up &&
	    strcmp(given[index], value) != 0)
		report_warning("--%s is given twice; '%s' is used, not '%s'", option->name, value,
		               given[index]);
	given[index] = value != NULL ? value : "";
	if (option->incidental)
		return;
	buffer_printf(&history, " --%s", option->name);
	if (value != NULL) {
		buffer_char(&history, ' ');
		shell_quote(&history, value);
	}
}

static int
code_of(size_t index)
{
	return options[index].letter != 0 ? options[index].letter : FIRST_LONG_CODE + (int)index;
}

static size_t
index_of(int code)
{
	size_t index = 0;

	while (index < option_count && code_of(index) != code)
		index++;
	return index;
}

/* Abbreviations are refused: a later option could make one ambiguous and break a script. */
static void
refuse_abbreviation(char **argv, const char *name)
{
	const char *word = argv[optind - 1 - (optarg == argv[optind - 1])];

	if (strcspn(word + 2, "=") != strlen(name))
		cli_misuse("unknown option %s (is --%s meant?)", word, name);
}

static void
read_options(int argc, char **argv)
{
	struct option names[OPTIONS_MAX + 1] = {0};
	char letters[2 * OPTIONS_MAX + 2] = ":";
	size_t used = 1;

	for (size_t i = 0; i < option_count; i++) {
		names[i] = (struct option){options[i].name, options[i].argument != NULL, NULL,
		                           code_of(i)};
		if (options[i].letter != 0)
			letters[used++] = options[i].letter;
		if (options[i].letter != 0 && options[i].argument != NULL)
			letters[used++] = ':';
	}
	for (;;) {
		int long_index = -1;
		const int code = getopt_long(argc, argv, letters, names, &long_index);

		if (code == -1)
			return;
		if (code == ':')
			cli_misuse("%s needs a value", argv[optind - 1]);
		if (code == '?' && optopt != 0 && index_of(optopt) == option_count)
			cli_misuse("unknown option -%c", optopt);
		if (code == '?')
			cli_misuse("unknown option %s", argv[optind - 1]);
		if (long_index >= 0)
			refuse_abbreviation(argv, names[long_index].name);
		apply(index_of(code), optarg);
	}
}

struct paths
cli_parse(int argc, char **argv, const struct cli_command *command)
{
	static const char *const standard_input[] = {"-"};
	static const struct cli_option common[] = {
		{0, "quiet", NULL, cli_parse_flag, &wants_quiet, "no progress and no notes", true},
		CLI_FLAG('h', "help", &wants_help, "print this help"),
		CLI_FLAG(0, "version", &wants_version, "print the version"),
		CLI_END};
	struct paths operands = {standard_input, 1};
	struct error err;

	blas_loaded();
	output_hold();
	running = command;
	console_start(command->name);
	buffer_text(&history, command->name);
	add_options(command->options);
	add_options(common);
	read_options(argc, argv);
	if (wants_help || wants_version)
		answer_and_exit();
	if (wants_quiet)
		console_quieten();
	if (optind < argc && command->operands == NULL)
		cli_misuse("unexpected operand '%s'", argv[optind]);
	if (optind < argc)
		operands =
			(struct paths){(const char *const *)argv + optind, (size_t)(argc - optind)};
	for (size_t i = 0; i < operands.count; i++)
		cli_check(watch_input(operands.names[i], &err), &err);
	return operands;
}

int
cli_finish(void)
{
	struct error err;

	cli_check(output_publish(&err), &err);
	return 0;
}

bool
cli_given(const char *name)
{
	for (size_t i = 0; i < option_count; i++)
		if (strcmp(options[i].name, name) == 0)
			return given[i] != NULL;
	return false;
}

int
cli_choose(const char *option, const char *text, const char *const *names)
{
	struct buffer known = {0};

	for (int i = 0; names[i] != NULL; i++)
		if (strcmp(text, names[i]) == 0)
			return i;
	for (int i = 0; names[i] != NULL; i++)
		buffer_printf(&known, "%s%s",
		              i == 0                 ? ""
		              : names[i + 1] == NULL ? " or "
		                                     : ", ",
		              names[i]);
	cli_misuse("%s '%s': expected %s", option, text, buffer_string(&known));
}

const char *
cli_history(void)
{
	return buffer_string(&history);
}

struct output *
cli_output(const char *path)
{
	struct error err;
	struct output *out = output_open(path, &err);

	if (out == NULL)
		cli_die(&err);
	return out;
}
