#include "fail.h"

#include <stdarg.h>
#include <string.h>

#include "human.h"

static void __attribute__((format(printf, 1, 0))) report(const char *format, va_list arguments)
{
	char message[8192];

	vsnprintf(message, sizeof(message), format, arguments);
	fputs("isotop-dump: ", stderr);
	print_inert(stderr, message);
	fputc('\n', stderr);
}

void warn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(format, arguments);
	va_end(arguments);
}

void fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(format, arguments);
	va_end(arguments);
	_Exit(status);
}

void check(int error, const char *what)
{
	if (error < 0)
		fail(EXIT_FAILURE, "cannot %s: %s", what, strerror(-error));
}

void *allocated(void *pointer)
{
	if (!pointer)
		fail(EXIT_FAILURE, "out of memory");
	return pointer;
}

FILE *draft_open(struct draft *draft)
{
	draft->stream = allocated(open_memstream(&draft->text, &draft->length));
	return draft->stream;
}

char *draft_close(struct draft *draft)
{
	int failed = ferror(draft->stream);

	return allocated(fclose(draft->stream) || failed ? NULL : draft->text);
}
