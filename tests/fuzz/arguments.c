/*
 * The input is a command line of isotop-dump, with a word on each line. The command gives up by
 * exiting, so its parser is built to call the cli_*() here, which clear up after it.
 */
#include "../../cli/arguments.h"

#include <setjmp.h>
#include <stdio.h>

#include "formats.h"
#include "fuzz.h"
#include "util/vector.h"

#define MOST_WORDS 64
#define USAGE_STATUS 2
#define PREFIX "isotop-dump: "

/* From cli/fail.h, whose check() is not ours. */
struct draft;
void *allocated(void *pointer);
char *draft_close(struct draft *draft);

WRAPPED(allocated);
WRAPPED(draft_close);
_Noreturn void cli_exit(int status);
void cli_free(void *block);
void *cli_reallocarray(void *block, size_t count, size_t size);
int cli_options_new(struct isotop_options **out);

static struct vector blocks = { .item_size = sizeof(void *) }; /* Those that the parser holds. */
static jmp_buf way_out;
static int exit_status;

static void *remember(void *block)
{
	check(vector_append(&blocks, &block) == 0);
	return block;
}

static void *forget(void *block)
{
	void **all = blocks.items;

	for (size_t i = 0; i < blocks.count; i++) {
		if (all[i] == block)
			all[i] = all[--blocks.count];
	}
	return block;
}

void *__wrap_allocated(void *pointer)
{
	return remember(__real_allocated(pointer));
}

char *__wrap_draft_close(struct draft *draft)
{
	return remember(__real_draft_close(draft));
}

void cli_free(void *block)
{
	free(forget(block));
}

void *cli_reallocarray(void *block, size_t count, size_t size)
{
	return reallocarray(forget(block), count, size);
}

int cli_options_new(struct isotop_options **out)
{
	*out = default_options();
	return 0;
}

void cli_exit(int status)
{
	exit_status = status;
	longjmp(way_out, 1);
}

static bool parse(struct arguments *arguments, char **words)
{
	if (setjmp(way_out))
		return false;
	arguments_parse(arguments, words, NULL);
	return true;
}

/* One line, in which nothing acts on a terminal. */
static void check_message(const char *text)
{
	check(strncmp(text, PREFIX, strlen(PREFIX)) == 0);
	for (; !character_is_control(text); text += character_length(text))
		check(character_length(text));
	check(strcmp(text, "\n") == 0);
}

bool fuzz_arguments(struct input input)
{
	CLEANUP(free_pointer) char *message = NULL;
	char *words[MOST_WORDS + 1] = { 0 };
	FILE *real_stderr = stderr;
	struct arguments arguments;
	size_t length;

	if (may_name_a_file(input.text))
		return false;
	for (size_t i = 0; i < MOST_WORDS && input.text && *input.text; i++)
		words[i] = strsep(&input.text, "\n");

	FILE *messages = open_memstream(&message, &length);

	check(messages);
	stderr = messages;

	bool accepted = parse(&arguments, words);

	stderr = real_stderr;
	check(fclose(messages) == 0);
	arguments_free(&arguments);
	if (accepted) {
		check(length == 0 && blocks.count == 0);
		check(arguments.count > 0 && arguments.sample_ms > 0 && arguments.timeout_ms >= 0);
	} else {
		check(exit_status == USAGE_STATUS);
		check_message(message);
	}
	while (blocks.count)
		cli_free(*(void **)vector_at(&blocks, 0));
	return accepted;
}
