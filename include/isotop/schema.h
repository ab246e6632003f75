/* The schema: every source, table, column and option, described at run time. */
#ifndef ISOTOP_SCHEMA_H
#define ISOTOP_SCHEMA_H

#include <isotop/types.h>

ISOTOP_BEGIN_DECLS

/**
 * Immutable, and borrowed from the options, collector or snapshot that it came from. So is all that
 * it hands out. A collector and its snapshots share the schema of the options that made it.
 */
struct isotop_schema;
struct isotop_source;
struct isotop_option;
struct isotop_table;

/** What the library works out about a table. A host never looks inside. */
struct isotop_layout;

/** How a column is stored in its row. */
enum isotop_type {
	ISOTOP_TYPE_BOOL = 1, /**< uint8_t, 0 or 1. */
	ISOTOP_TYPE_INT32 = 2,
	ISOTOP_TYPE_UINT32 = 3,
	ISOTOP_TYPE_INT64 = 4,
	ISOTOP_TYPE_UINT64 = 5,
	ISOTOP_TYPE_DOUBLE = 6,
	ISOTOP_TYPE_STRING = 7, /**< const char *: any bytes but NUL, not always UTF-8. */
};

/** What a column means. A number that is not a counter is a gauge. */
enum isotop_column_flag {
	ISOTOP_COUNTER = 1 << 0, /**< Only grows, and adds up over rows. */
	/** A gauge that adds up over rows, as RSS does and nice does not. */
	ISOTOP_AMOUNT = 1 << 1,
	/** The pid of the process that the row is about. The next column is its start ticks. */
	ISOTOP_OWNER = 1 << 2,
	/**
	 * The pid of a second process, or a negative number. The next column is its start ticks.
	 * When that process is gone, a table drops the row, and in a part this column's state
	 * becomes none.
	 */
	ISOTOP_PEER = 1 << 3,
	ISOTOP_HIDDEN = 1 << 4,	 /**< For its source's own use: the schema does not list it. */
	ISOTOP_DERIVED = 1 << 5, /**< Not stored in the row: use isotop_snapshot_value(). */
	/**
	 * Up to four integer columns with this flag name the object that a row describes, as device
	 * and inode name a file. A group adds up each object once, however many rows it has.
	 */
	ISOTOP_OBJECT = 1 << 6,
	/** Is a label of its table's info metric in Prometheus, where it is known. */
	ISOTOP_INFO = 1 << 7,
	/**
	 * Names an object whose figures include this row's, as a disk's include a partition's. A
	 * group that has a row for that object leaves this row out of its totals. For a table with
	 * one ISOTOP_OBJECT column.
	 */
	ISOTOP_WITHIN = 1 << 8,
};

/** One member of a row. */
struct isotop_column {
	const char *name;
	const char *unit; /**< "bytes", "seconds", "percent", "bytes/s", "1/s" and so on, or "". */
	const char *description;
	const char *state;     /**< The name of its state. NULL declares the row's own. */
	uint32_t type;	       /**< An enum isotop_type. */
	uint32_t flags;	       /**< Bits of enum isotop_column_flag. */
	uint32_t offset;       /**< Of the value in the row. */
	uint32_t state_offset; /**< Of the uint8_t that holds its state; 0 is the row's own. */
	const struct isotop_table *holder; /**< Set by the library: the table or part it is in. */
	union {
		/**
		 * For an amount of a process that others can share; or NULL. It counts the distinct
		 * objects among the process's rows in another table of its source ("files"), or
		 * adds up one of their columns, where a boolean one is true if that is named
		 * ("files size_bytes deleted"). A group then counts each object once.
		 */
		const char *sum_of;
		uint64_t reserved[2];
	};
};

/** What kind of table it is. */
enum isotop_table_flag {
	ISOTOP_TABLE_SINGLE = 1 << 0, /**< Has one row, so JSON writes an object. */
	ISOTOP_TABLE_META = 1 << 1,   /**< Describes the sampler and not the machine. */
	ISOTOP_TABLE_HIDDEN = 1 << 2, /**< For other sources' use: the schema does not list it. */
	/** Is in Prometheus's text unless a query picks other tables. It is single or has keys. */
	ISOTOP_TABLE_METRICS = 1 << 3,
};

/** A table, or a part: a struct that adds columns to each row of another source's table. */
struct isotop_table {
	const char *name;    /**< A part takes the name of its source. */
	const char *extends; /**< For a part, the name of its table; otherwise NULL. */
	const char *description;
	const struct isotop_column *columns; /**< Its own, up to one with no name. */
	uint32_t row_size;		     /**< A multiple of 8. */
	uint32_t flags;			     /**< Bits of enum isotop_table_flag. */
	const struct isotop_layout *layout;  /**< Set by the library, for its own use. */
	union {
		/**
		 * The table's own columns that tell its rows apart from one sample to the next,
		 * with blanks between them: "name cpu". They are its labels in Prometheus. NULL if
		 * its rows have no lasting key.
		 */
		const char *keys;
		uint64_t reserved_keys;
	};
	union {
		/**
		 * The columns to show people, the most telling first, with blanks between them.
		 * They may be those of parts. "*" marks the place for others that were sorted by or
		 * demanded. NULL for all.
		 */
		const char *default_columns;
		uint64_t reserved_default_columns;
	};
};

/** The sources that can be switched, in the order of a cycle; NULL past the last. */
const struct isotop_source *isotop_schema_source(const struct isotop_schema *schema, size_t index);

/** The source of that name, or NULL. */
const struct isotop_source *isotop_schema_find_source(const struct isotop_schema *schema,
						      const char *name);

/** The given sources together with all that they need, directly or not. */
uint64_t isotop_schema_with_needs(const struct isotop_schema *schema, uint64_t sources);

/** The keys that isotop_options_set() takes; NULL past the last. */
const struct isotop_option *isotop_schema_option(const struct isotop_schema *schema, size_t index);

/** The tables, without the parts; NULL past the last. */
const struct isotop_table *isotop_schema_table(const struct isotop_schema *schema, size_t index);

/** The table of that name, or NULL. */
const struct isotop_table *isotop_schema_find_table(const struct isotop_schema *schema,
						    const char *name);

/** The columns of a schema's table, followed by those of its parts; NULL past the last. */
const struct isotop_column *isotop_table_column(const struct isotop_table *table, size_t index);

/** The column of that name in a schema's table or in one of its parts, or NULL. */
const struct isotop_column *isotop_table_find_column(const struct isotop_table *table,
						     const char *name);

/** The source of a schema's table or part, or NULL for what every sample reads itself. */
const struct isotop_source *isotop_table_source(const struct isotop_table *table);

ISOTOP_END_DECLS

#endif
