/* What every table has in common: states, readings and process identities. */
#ifndef ISOTOP_TYPES_H
#define ISOTOP_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define ISOTOP_BEGIN_DECLS                                 \
	_Pragma("GCC visibility push(default)") extern "C" \
	{
#define ISOTOP_END_DECLS \
	}                \
	_Pragma("GCC visibility pop")
#else
#define ISOTOP_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define ISOTOP_END_DECLS _Pragma("GCC visibility pop")
#endif

/** The release of these headers. isotop_version() gives that of the library that is loaded. */
#define ISOTOP_VERSION_MAJOR 1
/** Grows with each release that adds to the interface. */
#define ISOTOP_VERSION_MINOR 1
/** Grows with each release that only mends. */
#define ISOTOP_VERSION_PATCH 0

/** For `#if`: whether these headers have what that release has. */
#define ISOTOP_VERSION_AT_LEAST(major, minor) \
	(ISOTOP_VERSION_MAJOR > (major) ||    \
	 (ISOTOP_VERSION_MAJOR == (major) && ISOTOP_VERSION_MINOR >= (minor)))

ISOTOP_BEGIN_DECLS

/**
 * Whether a value is known, and if not, why.
 *
 * A number that is not known holds a poison: NaN, the maximum of an unsigned type or the minimum
 * of a signed one. A string that is not known is empty, never NULL.
 */
enum isotop_state {
	ISOTOP_STATE_OFF = 0,	      /**< Its source is not on. */
	ISOTOP_STATE_PENDING = 1,     /**< Not read yet, or a rate that lacks a second reading. */
	ISOTOP_STATE_KNOWN = 2,	      /**< The value is there. */
	ISOTOP_STATE_UNREADABLE = 3,  /**< The read was refused, failed or made no sense. */
	ISOTOP_STATE_UNSUPPORTED = 4, /**< This machine does not have it. */
	ISOTOP_STATE_NONE = 5,	      /**< There is no such value: no limit, no rank. */
};

/**
 * The first member of every row and every part.
 *
 * `state` governs the members that have no `*_state` member of their own. Where it is not known,
 * those other states repeat it.
 *
 * It is aligned to 8 bytes on every machine, so the size of a row is always a multiple of 8.
 */
struct isotop_reading {
	uint8_t state;	  /**< An enum isotop_state. */
	uint8_t partial;  /**< 1 if a budget or a limit left something out. */
	uint8_t resuming; /**< 1 if a later cycle will add what was left out. */
	uint8_t reserved[5];
	/** When it was read, on the clock of isotop_now_ns(); 0 if never. */
	int64_t time_ns __attribute__((__aligned__(8)));
};

/**
 * One process, for as long as it lives: a pid can be reused, a pid with its start time cannot.
 *
 * The hints only decide what a scan reads first. Leave at zero those that you do not have.
 */
struct isotop_identity {
	int32_t pid;
	uint32_t name_hash;   /**< Hint: any number that changes when the process is renamed. */
	uint64_t start_ticks; /**< Field 22 of /proc/PID/stat. */
	uint64_t rss_bytes;   /**< Hint for "largest". */
	double cpu_percent;   /**< Hint for "busiest". */
};

/** In place of a process index: no process. */
#define ISOTOP_NO_PROCESS SIZE_MAX

/** The word for a state, as JSON has it; "invalid" for a number that is no state. */
const char *isotop_state_name(enum isotop_state state);

/** Now, on the clock that dates every reading: CLOCK_MONOTONIC in nanoseconds. */
int64_t isotop_now_ns(void);

/** The version of the library that is loaded, as "major.minor.patch". */
const char *isotop_version(void);

ISOTOP_END_DECLS

#endif
