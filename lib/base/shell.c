#include "base/shell.h"

void
shell_quote(struct buffer *command, const char *text)
{
	static const char harmless[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				       "0123456789_-+./,:@";

	if (text[0] != '\0' && text[strspn(text, harmless)] == '\0') {
		buffer_text(command, text);
		return;
	}
	buffer_char(command, '\'');
	for (; *text != '\0'; text++) {
		if (*text == '\'')
			buffer_text(command, "'\\''");
		else
			buffer_char(command, *text);
	}
	buffer_char(command, '\'');
}
