/* Declaring a source. Built-in sources and a host's own are declared alike. */
#ifndef ISOTOP_SOURCE_H
#define ISOTOP_SOURCE_H

#include <isotop/options.h>
#include <isotop/scan.h>

ISOTOP_BEGIN_DECLS

/** The demand bits that are kept for a host's sources; `number` is 0 to 15. */
#define ISOTOP_SOURCE_HOST(number) (UINT64_C(1) << (48 + (number)))

/** The most tables and parts that one source can have. */
#define ISOTOP_MAX_TABLES 8

/** When a source is read. */
enum isotop_source_flag {
	ISOTOP_ON_BY_DEFAULT = 1 << 0, /**< Whatever the demand, unless switched off. */
};

/**
 * Something slow to read. Its callbacks run on a worker thread, one at a time and under the
 * deadline, and return 0 or a negative errno.
 */
struct isotop_source {
	const char *name; /**< Lower-case letters, digits and '_', like every name in the schema. */
	const char *description;
	uint64_t bit;	/**< Its bit in a demand. */
	uint64_t needs; /**< The sources whose rows it reads. They are turned on and run first. */
	uint64_t flags; /**< Bits of enum isotop_source_flag. */
	const struct isotop_table *tables;   /**< Up to one with no columns. */
	const struct isotop_option *options; /**< Up to one with no name; or NULL. */

	/** Optional, for the reason given when some processes are unreadable: "/proc/PID/fd". */
	const char *reads;
	/** Optional, for the same reason: "CAP_SYS_PTRACE CAP_DAC_READ_SEARCH". */
	const char *capabilities;

	/**
	 * Optional. Runs before the first scan, and may replace `*state`, which starts as `data`.
	 * If it fails, the source is missing, and the next cycle tries again.
	 */
	int (*setup)(struct isotop_scan *scan, void **state);
	/** Runs once a cycle while the source is on. If it fails, the source is missing. */
	int (*scan)(struct isotop_scan *scan, void *state);
	/** Optional. Runs after a successful setup, when the demand or the background ends. */
	void (*teardown)(void *state);
	void *data;
	/** Sources whose rows it reads if they are on. They run first, but are not turned on. */
	uint64_t optional_needs;
	uint64_t reserved[3];
};

/**
 * Add a source of your own. Its declaration is copied; `data` must outlive the collector.
 *
 * Start the names of the source and of its tables, columns, states and options with "x_". The
 * library never will. A later release may take any other name, and then refuses your source.
 *
 * @return 0, -ENOMEM, or -EINVAL with the cause in isotop_options_error().
 */
int isotop_options_add_source(struct isotop_options *options, const struct isotop_source *source);

#ifndef __cplusplus

/* clang-format off */
/** The enum isotop_type of an expression. */
#define ISOTOP_TYPE_OF(value) _Generic((value), \
	uint8_t: ISOTOP_TYPE_BOOL, int32_t: ISOTOP_TYPE_INT32, uint32_t: ISOTOP_TYPE_UINT32, \
	int64_t: ISOTOP_TYPE_INT64, uint64_t: ISOTOP_TYPE_UINT64, double: ISOTOP_TYPE_DOUBLE, \
	const char *: ISOTOP_TYPE_STRING)

/** Declare `member` of `struct tag` as a column under the row's own state. */
#define ISOTOP_COLUMN(tag, member, unit, flags, description) \
	{ #member, unit, description, NULL, ISOTOP_TYPE_OF(((struct tag *)0)->member), flags, \
	  offsetof(struct tag, member), 0, NULL, { 0 } }

/** Declare a column under a state of its own: for `io`, the uint8_t member `io_state`. */
#define ISOTOP_COLUMN_IN(tag, state, member, unit, flags, description) \
	{ #member, unit, description, #state, ISOTOP_TYPE_OF(((struct tag *)0)->member), flags, \
	  offsetof(struct tag, member), offsetof(struct tag, state##_state), NULL, { 0 } }

/** Declare an amount that processes can share: `sum_of` is that of struct isotop_column. */
#define ISOTOP_SUM_COLUMN(tag, member, unit, sum_of, description) \
	{ #member, unit, description, NULL, ISOTOP_TYPE_OF(((struct tag *)0)->member), \
	  ISOTOP_AMOUNT, offsetof(struct tag, member), 0, NULL, { sum_of } }

/** The same under a state of its own. */
#define ISOTOP_SUM_COLUMN_IN(tag, state, member, unit, sum_of, description) \
	{ #member, unit, description, #state, ISOTOP_TYPE_OF(((struct tag *)0)->member), \
	  ISOTOP_AMOUNT, offsetof(struct tag, member), offsetof(struct tag, state##_state), NULL, \
	  { sum_of } }

/** Declare `pid` and `start_ticks` in a table about processes. The library fills them in. */
#define ISOTOP_OWNER_COLUMNS(tag) \
	ISOTOP_COLUMN(tag, pid, "", ISOTOP_OWNER, "The process"), \
	ISOTOP_COLUMN(tag, start_ticks, "ticks", 0, "Its start time, which completes its identity")
/* clang-format on */

#endif

ISOTOP_END_DECLS

#endif
