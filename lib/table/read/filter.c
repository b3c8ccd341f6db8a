#include "table/read/filter.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"

static ssize_t
find_before(const char *text, const char *end, table_finder *find, const void *table,
            struct error *err)
{
	char *name = strndup(text, (size_t)(end - text));
	const ssize_t column = name != NULL ? find(table, name, err) : error_memory(err);

	free(name);
	return column;
}

/* The end of the operator: the first =, or else the last < or >, as a name may hold those. */
static const char *
find_operator(const char *text)
{
	const char *found = strchr(text, '=');

	for (const char *at = text + strlen(text); found == NULL && at-- > text;)
		found = *at == '<' || *at == '>' ? at : NULL;
	return found;
}

int
table_filter_parse(struct table_filter *filter, const char *text, table_finder *find,
                   const void *table, struct error *err)
{
	const char *const last = find_operator(text);

	if (last == NULL || last == text)
		return error_misuse(
			err, "--where '%s': expected a column, one of = != < <= > >=, and a value",
			text);
	const char *first = last - (*last == '=' && strchr("!<>", last[-1]) != NULL);
	/* In <I>=5 the bracket belongs to the name, if there is such a column. */
	if (*first != '!' && find_before(text, last, find, table, err) >= 0)
		first = last;
	const ssize_t column = find_before(text, first, find, table, err);
	if (column < 0)
		return -1;
	*filter = (struct table_filter){.column = (size_t)column,
	                                .accepts = (*first == '<' ? TABLE_LESS : 0) |
	                                           (*first == '>' ? TABLE_GREATER : 0) |
	                                           (*last == '=' ? TABLE_EQUAL : 0),
	                                .value = table_trim(table_text_of(last + 1)),
	                                .ordered = *first == '<' || *first == '>'};
	if (*first == '!')
		filter->accepts = TABLE_LESS | TABLE_GREATER | TABLE_OTHER;
	if (!number_parse_double(filter->value.bytes, filter->value.size, &filter->number))
		filter->number = NAN;
	filter->is_date = table_period_parse(filter->value, &filter->period);
	if (filter->ordered && !filter->is_date && !table_may_be_number(filter->value))
		return error_misuse(
			err,
			"--where '%s': the value must be a number, or a date such as 2024-03-01",
			text);
	return 0;
}

enum table_order
table_order_of(double found, double wanted)
{
	return found < wanted    ? TABLE_LESS
	       : found > wanted  ? TABLE_GREATER
	       : found == wanted ? TABLE_EQUAL
	                         : TABLE_OTHER;
}

static struct table_text
significant_digits(struct table_text text)
{
	while (text.size > 0 && (text.bytes[0] < '1' || text.bytes[0] > '9'))
		text = (struct table_text){text.bytes + 1, text.size - 1};
	return text;
}

/* Of two whole numbers that round to one double. */
static enum table_order
compare_digits(struct table_text found, struct table_text wanted, double sign)
{
	found = significant_digits(found);
	wanted = significant_digits(wanted);
	if (found.size != wanted.size)
		return table_order_of(sign * (double)found.size, sign * (double)wanted.size);
	const int order = memcmp(found.bytes, wanted.bytes, found.size);
	return table_order_of(sign * order, 0);
}

enum table_order
table_filter_compare(const struct table_filter *filter, struct table_text field,
                     const struct table_notation *notation)
{
	struct table_date date;
	double found, wanted;

	field = table_trim(field);
	if (!filter->ordered) {
		if (filter->value.size == 0 ? table_field_is_missing(field, notation->missing)
		                            : table_texts_alike(field, filter->value))
			return TABLE_EQUAL;
		if (!filter->by_value || !table_typed_number(filter->value, notation, &wanted))
			return TABLE_OTHER;
	} else if (filter->is_date && table_date_parse(field, &date)) {
		return table_order_of(table_period_compare(date, filter->period), 0);
	}
	if (!table_field_number(field, notation, &found))
		return filter->ordered || table_may_be_number(field) ? TABLE_UNREADABLE
		                                                     : TABLE_OTHER;
	if (isnan(found))
		return TABLE_OTHER;
	if (filter->ordered && !table_typed_number(filter->value, notation, &wanted))
		return TABLE_UNREADABLE;
	if (found == wanted && fabs(found) >= 0x1p53 && table_is_whole(field) &&
	    table_is_whole(filter->value))
		return compare_digits(field, filter->value, copysign(1, found));
	return table_order_of(found, wanted);
}

bool
table_filters_pass(const struct buffer *filters, table_comparer *compare, const void *rows,
                   size_t row, const struct table_filter **unsure)
{
	const struct table_filter *first = BUFFER_ITEMS(filters, struct table_filter);
	const struct table_filter *end = first + BUFFER_COUNT(filters, struct table_filter),
				  *unread = NULL;

	*unsure = NULL;
	for (const struct table_filter *filter = first; filter < end; filter++) {
		const enum table_order order = compare(rows, row, filter);
		bool holds = (order & filter->accepts) != 0;

		for (const struct table_filter *peer = first;
		     !holds && filter->accepts == TABLE_EQUAL && peer < end; peer++)
			holds = peer != filter && peer->column == filter->column &&
			        peer->accepts == TABLE_EQUAL &&
			        compare(rows, row, peer) == TABLE_EQUAL;
		if (!holds && order != TABLE_UNREADABLE)
			return false;
		unread = holds ? unread : filter;
	}
	*unsure = unread;
	return true;
}

int
table_filter_fail(const struct table_filter *filter, const char *column, struct table_text field,
                  struct error *err)
{
	field = table_trim(field);
	return error_set(
		err, "column '%s': --where cannot compare '%.*s' with '%.*s'; %s", column,
		table_shown(field), field.bytes, table_shown(filter->value), filter->value.bytes,
		table_may_be_number(field) && table_may_be_number(filter->value)
			? "give --decimal point or --decimal comma"
			: "both must be numbers, or dates such as 2024-03-01; see also --missing");
}
