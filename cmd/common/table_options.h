/* The options of sluice-table(5), for every tool that reads users' tables. */
#ifndef SLUICE_CLI_TABLE_OPTIONS_H
#define SLUICE_CLI_TABLE_OPTIONS_H

#include "common/cli.h"
#include "table/options.h"

/* The target of each is a struct table_options. */
cli_parser cli_parse_separator, cli_parse_decimal, cli_parse_header, cli_parse_no_header;
cli_parser cli_parse_skip, cli_parse_missing, cli_parse_where;

/* clang-format off */
#define CLI_TABLE_OPTION(name, argument, parse, table, help) \
	CLI_CUSTOM(0, name, argument, parse, CLI_TYPED(struct table_options, table), help)

#define CLI_TABLE_LIST(name, argument, parse, table, help) \
	CLI_REPEATED(0, name, argument, parse, CLI_TYPED(struct table_options, table), help)

/* Entries for a command's options; `table` points to a zeroed struct table_options. */
#define CLI_TABLE_OPTIONS(table) \
	CLI_TABLE_LIST("where", "COLUMN=VALUE", cli_parse_where, table, \
	               "read only such rows; also with != < <= > >=; may be repeated"), \
	CLI_TABLE_OPTION("separator", "S", cli_parse_separator, table, \
	                 "tab, comma, semicolon, blanks, gaps, none or a character"), \
	CLI_TABLE_OPTION("decimal", "MARK", cli_parse_decimal, table, "point or comma"), \
	CLI_TABLE_OPTION("header", NULL, cli_parse_header, table, "the first row names the columns"), \
	CLI_TABLE_OPTION("no-header", NULL, cli_parse_no_header, table, "the first row is data"), \
	CLI_TABLE_OPTION("skip", "N", cli_parse_skip, table, "the table starts after N lines"), \
	CLI_TABLE_LIST("missing", "WORD", cli_parse_missing, table, \
	               "a further word for a missing value, such as -999"), \
	CLI_FLAG(0, "keep-total", &(table)->keep_total, "a last row that looks like a total is data"), \
	CLI_FLAG(0, "pad", &(table)->pad, "short rows end in missing values"), \
	CLI_FLAG(0, "quotes", &(table)->quotes, "a quoted field may hold lines that look like rows"), \
	CLI_FLAG(0, "no-quotes", &(table)->no_quotes, "quotation marks are ordinary characters")

/* Not for a tool that reads through table/source.h, whose own --from also serves streams. */
#define CLI_TABLE_FROM(table) \
	CLI_TEXT(0, "from", "TABLE", &(table)->from, "which table of a FITS or HDF5 file")
/* clang-format on */

#endif
