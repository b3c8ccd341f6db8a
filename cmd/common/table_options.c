#include "common/table_options.h"

#include <ctype.h>

int
cli_parse_separator(const char *text, void *target, struct error *err)
{
	static const struct {
		const char *name;
		char separator;
	} known[] = {{"tab", '\t'},       {"\\t", '\t'},        {"\t", '\t'},
	             {"comma", ','},      {"semicolon", ';'},   {"blanks", TABLE_BLANKS},
	             {" ", TABLE_BLANKS}, {"gaps", TABLE_GAPS}, {"none", TABLE_WHOLE}};
	struct table_options *options = target;

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (strcmp(text, known[i].name) == 0) {
			options->separator = known[i].separator;
			return 0;
		}
	}
	if (strlen(text) != 1 || !ispunct((unsigned char)text[0]) || strchr("\".+-", text[0]))
		return error_set(err, "expected tab, comma, semicolon, blanks, gaps, none or a "
		                      "punctuation mark that is not part of a number");
	options->separator = text[0];
	return 0;
}

int
cli_parse_decimal(const char *text, void *target, struct error *err)
{
	struct table_options *options = target;

	if (strcmp(text, "point") == 0 || strcmp(text, ".") == 0)
		options->decimal = '.';
	else if (strcmp(text, "comma") == 0 || strcmp(text, ",") == 0)
		options->decimal = ',';
	else
		return error_set(err, "expected point or comma");
	return 0;
}

/* Of --header and --no-header the later one holds. */
static int
set_header(struct table_options *options, bool header)
{
	options->header = header;
	options->no_header = !header;
	return 0;
}

int
cli_parse_header(const char *text, void *target, struct error *err)
{
	(void)text;
	(void)err;
	return set_header(target, true);
}

int
cli_parse_no_header(const char *text, void *target, struct error *err)
{
	(void)text;
	(void)err;
	return set_header(target, false);
}

int
cli_parse_skip(const char *text, void *target, struct error *err)
{
	struct table_options *options = target;

	options->skip_given = true;
	return cli_parse_int(text, &options->skip, err);
}

static int
add_word(struct table_words *words, const char *text, struct error *err)
{
	struct cli_list list = {(const char **)words->items, words->count};

	if (cli_parse_list(text, &list, err) < 0)
		return -1;
	*words = (struct table_words){list.items, list.count};
	return 0;
}

int
cli_parse_missing(const char *text, void *target, struct error *err)
{
	return add_word(&((struct table_options *)target)->missing, text, err);
}

int
cli_parse_where(const char *text, void *target, struct error *err)
{
	if (text[0] == '=' || strpbrk(text, "=<>") == NULL)
		return error_set(err, "expected COLUMN=VALUE, or the same with !=, <, <=, > or >=");
	return add_word(&((struct table_options *)target)->where, text, err);
}
