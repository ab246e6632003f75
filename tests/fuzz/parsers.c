/* The targets that give bytes straight to a parser. */
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#include "formats.h"
#include "frame/kernel_stat.h"
#include "fuzz.h"
#include "os/cgroup_mounts.h"
#include "os/pressure.h"
#include "os/proc_stat.h"
#include "sources/descriptors/lock_line.h"
#include "sources/gpu/drm.h"
#include "sources/machine/interrupt_line.h"
#include "sources/process/commands.h"
#include "sources/sockets/census.h"
#include "sources/sockets/diag.h"
#include "sources/sockets/geoip.h"
#include "sources/sockets/proc_net.h"
#include "streams/journal_line.h"
#include "streams/taskstats.h"
#include "util/text.h"

static bool lies_in(struct input input, const char *text, size_t length)
{
	return !length || (text >= input.text && length <= input.length &&
			   text + length <= input.text + input.length);
}

static bool parse_interrupts(struct input input)
{
	CLEANUP(vector_free) struct vector cpus = VECTOR(int32_t);
	CLEANUP(vector_free) struct vector counts = VECTOR(uint64_t);
	struct interrupt_line row;

	if (interrupt_header_parse(input.text, &cpus) < 0)
		return false;
	for (const char *line = input.text; (line = text_next_line(line));) {
		if (interrupt_line_parse(line, cpus.count, &row, &counts) < 0)
			return false;
		check(counts.count <= cpus.count);
		check(lies_in(input, row.name.text, row.name.length));
		check(lies_in(input, row.chip.text, row.chip.length));
		check(lies_in(input, row.devices.text, row.devices.length));
		check(lies_in(input, row.description.text, row.description.length));
	}
	return true;
}

static bool parse_cgroups(struct input input)
{
	CLEANUP(cgroup_mounts_free) struct cgroup_mounts mounts = CGROUP_MOUNTS;
	struct cgroup_membership membership;

	check(cgroup_mounts_parse(&mounts, input.text) == 0);
	if (!cgroup_parse_membership(input.text, &membership))
		return mounts.list.count > 0;

	const struct cgroup_name names[] = { cgroup_main_path(&membership),
					     cgroup_unit(&membership),
					     cgroup_user_unit(&membership),
					     cgroup_container(&membership) };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		check(lies_in(input, names[i].text, names[i].length));
	return true;
}

bool fuzz_proc_text(struct input input)
{
	CLEANUP(kernel_stat_free) struct kernel_stat kernel = { 0 };
	struct command_line command = command_line_parse(input.bytes, input.length, 64);
	struct pressure pressure = pressure_parse(input.text);
	struct isotop_lock lock = { 0 };
	struct proc_stat stat;
	struct drm_client client;
	bool is_stat = proc_stat_parse(input.text, &stat);
	bool is_lock = lock_line_parse(input.text, &lock);
	bool is_client = drm_client_parse(input.text, &client);
	bool has_pressure = pressure.some_state == ISOTOP_STATE_KNOWN;
	bool has_cgroups = parse_cgroups(input);
	bool lists_cpu = text_range_list_has(input.text, 9);

	check(kernel_stat_parse(input.text, &kernel) == 0);
	check(command.length <= LEAST(input.length, 64) && command.count <= command.length + 1);
	check(!has_pressure || isfinite(pressure.some_percent));
	check(!is_stat || memchr(stat.name, '\0', sizeof(stat.name)));
	check(!is_lock || (lock.kind && lock.mode));
	return parse_interrupts(input) || is_stat || is_lock || is_client || has_pressure ||
	       has_cgroups || lists_cpu || kernel.cpus.count || command.count > 1;
}

static struct inventory new_inventory(void)
{
	struct inventory inventory = inventory_new(NULL);

	check(vector_push(&inventory.networks));
	return inventory;
}

static bool pair_sockets(struct inventory *inventory)
{
	check(inventory_pair(inventory) == 0);
	for (size_t i = 0; i < inventory->sockets.count; i++) {
		const struct socket *socket = socket_at(inventory, i);
		const struct address *remote = &socket->ip->tuple.remote.address;
		struct address again;

		check(socket->peer == NO_INDEX || socket->peer < inventory->sockets.count);
		uint32_t found = inventory_find(inventory, socket->inode);

		while (found != i && found != NO_INDEX)
			found = socket_at(inventory, found)->next_subflow;
		check(!socket->inode || found == i);
		check(address_parse(address_format(remote).text, &again));
		check(memcmp(&again, remote, sizeof(again)) == 0);
	}
	return inventory->sockets.count > 0;
}

bool fuzz_proc_net(struct input input)
{
	static const struct listing listings[] = { { "tcp", AF_INET, PROTOCOL_TCP },
						   { "udp6", AF_INET6, PROTOCOL_UDP },
						   { "unix", AF_UNIX, PROTOCOL_UNIX },
						   { "raw", AF_INET, PROTOCOL_RAW },
						   { "packet", AF_PACKET, PROTOCOL_PACKET } };
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();
	struct census census = census_parse(input.text, input.text);

	census_parse_protocols(input.text);
	census_parse_segments(input.text);
	for (size_t i = 0; i < COUNT_OF(listings); i++) {
		check(!census_is_empty(&census) || census_rules_out(&census, &listings[i]));
		proc_net_parse(&inventory, &listings[i], input.text);
	}
	return pair_sockets(&inventory);
}

/* The sender's port id, which the library does not read, picks the protocol. */
static int visit_socket(const struct nlmsghdr *message, void *inventory)
{
	return diag_parse(inventory, message->nlmsg_pid % (PROTOCOL_UNIX + 1), message);
}

bool fuzz_sock_diag(struct input input)
{
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();

	check(netlink_parse(input.bytes, input.length, 1, visit_socket, &inventory) <= 1);
	return pair_sockets(&inventory);
}

bool fuzz_task_messages(struct input input)
{
	struct task_record record;
	struct notice notice;
	bool is_record = taskstats_parse(input.bytes, input.length, &record);
	bool is_notice = connector_parse(input.bytes, input.length, &notice);

	check(!is_record || memchr(record.name, '\0', sizeof(record.name)));
	check(!is_notice || memchr(notice.name, '\0', sizeof(notice.name)));
	return is_record || is_notice;
}

/* An entry has a line "NAME=value" for each field. */
static int find_field(void *entry, const char *name, const char **value, size_t *length)
{
	const struct input *input = entry;
	size_t size = strlen(name);

	for (size_t at = 0, line_length; at < input->length; at += line_length + 1) {
		const char *line = input->bytes + at;
		const char *end = memchr(line, '\n', input->length - at);

		line_length = end ? (size_t)(end - line) : input->length - at;
		if (line_length > size && memcmp(line, name, size) == 0 && line[size] == '=') {
			*value = line + size + 1;
			*length = line_length - size - 1;
			return 0;
		}
	}
	return -ENOENT;
}

static bool is_utf8(const char *text)
{
	for (size_t length; (length = character_length(text));)
		text += length;
	return !*text;
}

bool fuzz_journal(struct input input)
{
	CLEANUP(free_pointer) struct journal_line *line = journal_line_parse(find_field, &input, 1);

	check(line && line->row.pid >= 0 && line->row.priority >= 0 && line->row.priority <= 7);
	check(is_utf8(line->row.identifier) && is_utf8(line->row.unit));
	check(is_utf8(line->row.message) && strlen(line->row.message) <= JOURNAL_MESSAGE_BYTES);
	return line->row.message_state == ISOTOP_STATE_KNOWN;
}

static bool find_place(const MMDB_s *database, const char *text)
{
	CLEANUP(buffer_free) struct buffer copy = { 0 };
	struct address address;
	struct place place;

	check(address_parse(text, &address));
	if (database_find(database, &address, &place) < 0)
		return false;
	if (place.city.bytes)
		buffer_append(&copy, place.city.bytes, place.city.length);
	if (place.country.bytes)
		buffer_append(&copy, place.country.bytes, place.country.length);
	check(!place.has_coordinates ||
	      (fabs(place.latitude) <= 90 && fabs(place.longitude) <= 180));
	return place_is_known(&place);
}

bool fuzz_geoip(struct input input)
{
	static const char *const addresses[] = { "192.0.2.1", "10.0.0.1", "2001:db8::1",
						 "fd00::1" };
	CLEANUP(buffer_free) struct buffer problem = { 0 };
	CLEANUP(close_fd) int file = memfd_create("geoip", MFD_CLOEXEC);
	MMDB_s database;
	char path[48];
	bool found = false;

	check(file >= 0 && write(file, input.bytes, input.length) == (ssize_t)input.length);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (database_open(path, &database, &problem) < 0) {
		check(problem.length > 0);
		return false;
	}
	for (size_t i = 0; i < COUNT_OF(addresses); i++)
		found |= find_place(&database, addresses[i]);
	MMDB_close(&database);
	return found;
}
