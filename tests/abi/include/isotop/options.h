/* Options: how a collector or a background is set up. */
#ifndef ISOTOP_OPTIONS_H
#define ISOTOP_OPTIONS_H

#include <isotop/schema.h>

ISOTOP_BEGIN_DECLS

/** For one thread at a time. A collector or background copies what it is given. */
struct isotop_options;

/** A key of isotop_options_set(). It takes a whole number if maximum > minimum, or else text. */
struct isotop_option {
	const char *name;
	const char *default_value;
	const char *description;
	int64_t minimum;
	int64_t maximum;
	/** Optional. Returns NULL for a good value, or else what is wrong: "is not a folder". */
	const char *(*check)(const char *value);
	uint64_t reserved[2];
};

/** The priorities of syslog(3). */
enum isotop_log_level {
	ISOTOP_LOG_ERROR = 3,	/**< Why the call in progress fails. */
	ISOTOP_LOG_WARNING = 4, /**< A scan was left behind. */
	ISOTOP_LOG_INFO = 6,	/**< A source is missing, or takes a slower way. */
};

/** Takes one sentence. It can be called on any thread, and must not call into its collector. */
typedef void (*isotop_log_fn)(void *data, enum isotop_log_level level, const char *message);

/**
 * Make a set of options that holds the defaults.
 *
 * @param out  Receives the options. Release them with isotop_options_free().
 * @return 0 or -ENOMEM.
 */
int isotop_options_new(struct isotop_options **out);

/** Release the options. NULL is ignored. */
void isotop_options_free(struct isotop_options *options);

/**
 * Set one option; isotop_schema_option() lists the keys. A rejected call changes nothing.
 *
 * @return 0, -ENOENT for an unknown key, -EINVAL for a bad value, or -ENOMEM.
 */
int isotop_options_set(struct isotop_options *options, const char *key, const char *value);

/** A sentence that names what the last failed call rejected, valid until the next call. */
const char *isotop_options_error(const struct isotop_options *options);

/** Send the library's messages to `log`. Without one they go nowhere. */
void isotop_options_set_log(struct isotop_options *options, isotop_log_fn log, void *data);

/** The schema of these options, valid until they are freed or a source is added. */
const struct isotop_schema *isotop_options_schema(const struct isotop_options *options);

ISOTOP_END_DECLS

#endif
