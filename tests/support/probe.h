/* A source of the test's own, whose scans can be counted, held and made to fail. */
#pragma once

#include <stdatomic.h>

#include <isotop/isotop.h>

/* Its part of `processes`. The columns are NAME_scan, NAME_label and so on. */
struct probe_part {
	struct isotop_reading reading;
	uint64_t scan; /* The number of the scan that read it, from 1. */
	const char *label;
	uint64_t peer_start_ticks;
	int32_t peer_pid;
	uint8_t peer_state;
	uint8_t reserved[3];
};

/* Its table, which has its name: a row for each process, where there is a peer. */
struct probe_row {
	struct isotop_reading reading;
	uint64_t start_ticks;
	uint64_t peer_start_ticks;
	int32_t pid;
	int32_t peer_pid;
};

struct probe {
	uint64_t bit;
	atomic_int setups;
	atomic_int scans;
	atomic_int teardowns;
	atomic_int blocked; /* Scans that are being held now. */

	atomic_bool hold;    /* Holds each scan at its start. */
	atomic_int hold_pid; /* Holds it inside isotop_scan_enter() of this process; -1 for all. */
	atomic_int peer;     /* The pid that each part and row names. */
	atomic_int setup_error;
	atomic_int scan_error;
};

/* Add one to the options. It lives until the test ends, when whatever it holds is let go. */
struct probe *probe_add(struct isotop_options *options, const char *name, uint64_t flags,
			uint64_t needs);

const struct probe_part *probe_part(const struct isotop_snapshot *snapshot, const char *name,
				    int32_t pid);

void probes_let_go(void);
void probes_forget(void);
