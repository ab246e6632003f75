#include "os/clock.h"
#include "os/file.h"
#include "sources/machine/interrupt_line.h"
#include "support/support.h"
#include "util/rate.h"

#define WHOLE_MACHINE INT32_MIN

static struct isotop_collector *on_fixture(const char *demand)
{
	scratch_write("uptime", "1.00 1.00\n");
	return COLLECTOR("without=all", test_format("demand=%s", demand),
			 test_format("proc_root=%s", scratch_path(".")));
}

static const struct isotop_interrupt *cell(const struct isotop_snapshot *snapshot, const char *name,
					   int32_t cpu)
{
	for (size_t i = 0;; i++) {
		const struct isotop_interrupt *row = isotop_snapshot_interrupt(snapshot, i);

		require(row);
		if (strcmp(row->name, name) == 0 && row->cpu == cpu)
			return row;
	}
}

static struct isotop_snapshot *refreshed_later(struct isotop_collector *collector)
{
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	return refreshed(collector);
}

static void cells_are_keyed_by_the_printed_cpu(void **state)
{
	scratch_write("interrupts", "       CPU0  CPU2\n"
				    "  9:     1     2  IO-APIC   9-fasteoi   acpi, i2c 1\n"
				    "FIQ:           usb_fiq\n"
				    "LOC:     3     4  Local timer interrupts\n"
				    "noise\n"
				    "ERR:     7\n");

	struct isotop_snapshot *snapshot = refreshed(on_fixture("interrupts"));

	assert_int_equal(isotop_snapshot_interrupt_count(snapshot), 5);
	assert_int_equal(cell(snapshot, "9", 2)->count, 2);
	assert_string_equal(cell(snapshot, "9", 2)->chip, "IO-APIC");
	assert_string_equal(cell(snapshot, "9", 2)->devices, "acpi, i2c 1");
	assert_state(cell(snapshot, "LOC", 0)->chip_state, "none");
	assert_string_equal(cell(snapshot, "LOC", 0)->description, "Local timer interrupts");
	assert_int_equal(cell(snapshot, "ERR", WHOLE_MACHINE)->count, 7);
}

static void wrap_continues_and_reset_starts_afresh(void **state)
{
	scratch_write("interrupts", "CPU0 CPU2\n1: 4294967290 50\n2: 9000 9\nERR: 0\n");

	struct isotop_collector *collector = on_fixture("interrupts");

	refreshed(collector);

	struct isotop_snapshot *before = refreshed_later(collector);

	scratch_write("interrupts", "CPU0 CPU1 CPU2\n1: 5 70 50\n2: 3 0 9\nERR: 0\n");

	struct isotop_snapshot *after = refreshed_later(collector);
	const struct isotop_interrupt *wrapped = cell(after, "1", 0);
	double seconds =
		seconds_from_ns(wrapped->reading.time_ns - cell(before, "1", 0)->reading.time_ns);

	assert_int_equal(wrapped->count, UINT64_C(4294967290) + 11);
	assert_between(wrapped->rate * seconds, 10.999, 11.001);
	assert_state(cell(after, "1", 1)->rate_state, "pending");
	assert_between(cell(after, "1", 2)->rate, 0, 0);
	assert_int_equal(cell(after, "2", 0)->count, 3);
	assert_state(cell(after, "2", 0)->rate_state, "pending");
}

static void chips_and_devices_of_other_machines(void **state)
{
	static const char *const cases[][3] = {
		{ " 11: 5  GICv3  27 Level     arch_timer", "GICv3", "arch_timer" },
		{ " 12: 5  SiFive PLIC  10 Edge      ttyS0\n", "SiFive PLIC", "ttyS0" },
		{ " 13: 5  7e200000.gpio 1000000 Edge    -fasteoi   a, b\n", "7e200000.gpio",
		  "a, b" },
		{ " 14: 5  xen-percpu    -virq      timer0\n", "xen-percpu", "timer0" },
		{ " 15: 5  IO-APIC-edge      timer\n", "IO-APIC-edge", "timer" },
		{ " 16: 5  PCI-MSI 524288-edge    \n 17: 0 other", "PCI-MSI", "" },
	};
	CLEANUP(vector_free) struct vector counts = VECTOR(uint64_t);
	struct interrupt_line line;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_ok(interrupt_line_parse(cases[i][0], 1, &line, &counts));
		assert_false(line.machine_wide);
		assert_string_equal(test_format("%.*s", (int)line.chip.length, line.chip.text),
				    cases[i][1]);
		assert_string_equal(
			test_format("%.*s", (int)line.devices.length, line.devices.text),
			cases[i][2]);
	}
	assert_ok(interrupt_line_parse("MIS: 0\n", 1, &line, &counts));
	assert_true(line.machine_wide);
}

static void five_hundred_cpus_fit(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	for (int cpu = 0; cpu < 512; cpu++)
		buffer_format(&text, "       CPU%d", cpu);
	buffer_add(&text, "\n  NET_RX:");
	for (int cpu = 0; cpu < 512; cpu++)
		buffer_format(&text, " %10d", 2 * cpu);
	scratch_write("softirqs", "%s\n", text.text);

	struct isotop_snapshot *snapshot = refreshed(on_fixture("softirqs"));

	assert_int_equal(isotop_snapshot_softirq_count(snapshot), 512);
	assert_string_equal(isotop_snapshot_softirq(snapshot, 511)->name, "NET_RX");
	assert_int_equal(isotop_snapshot_softirq(snapshot, 511)->cpu, 511);
	assert_int_equal(isotop_snapshot_softirq(snapshot, 511)->count, 1022);
}

static void affinity_prefers_the_effective_list(void **state)
{
	static const char *const expected[] = { "2", "0-3,8", "" };

	for (int irq = 0; irq < 3; irq++)
		scratch_write(test_format("irq/%d/smp_affinity_list", irq), "0-3,8\n");
	scratch_write("irq/0/effective_affinity_list", "2\n");
	scratch_write("irq/2/effective_affinity_list", "\n");
	scratch_write("irq/default_smp_affinity", "f\n");

	struct isotop_snapshot *snapshot = refreshed(on_fixture("irq_affinity"));

	assert_int_equal(isotop_snapshot_irq_affinity_count(snapshot), 3);
	for (size_t i = 0; i < 3; i++) {
		const struct isotop_irq_affinity *row = isotop_snapshot_irq_affinity(snapshot, i);

		assert_string_equal(row->allowed_cpus, "0-3,8");
		assert_string_equal(row->cpus, expected[row->name[0] - '0']);
		assert_state(row->cpus_state, *row->cpus ? "known" : "none");
	}
}

static void absent_and_masked_files_are_missing(void **state)
{
	scratch_write("interrupts", "%s", "");

	struct isotop_snapshot *snapshot =
		refreshed(on_fixture("interrupts,softirqs,irq_affinity"));

	assert_true(has_name(isotop_snapshot_missing(snapshot), "interrupts"));
	assert_contains(status_of(snapshot, "interrupts")->reason, "masked");
	assert_true(has_name(isotop_snapshot_missing(snapshot), "softirqs"));
	assert_contains(status_of(snapshot, "softirqs")->reason, "/proc/softirqs");
	assert_true(has_name(isotop_snapshot_missing(snapshot), "irq_affinity"));
}

/* The first cell of the row TIMER. */
static double timer_softirqs(void)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	require(file_read(AT_FDCWD, "/proc/softirqs", &text) == 0);
	return strtod(strstr(text.text, " TIMER:") + strlen(" TIMER:"), NULL);
}

static void this_machine_is_read(void **state)
{
	double before = timer_softirqs();
	struct isotop_snapshot *snapshot =
		settled(COLLECTOR("without=all", "demand=interrupts,softirqs,irq_affinity"));
	const struct isotop_softirq *timer;
	double total_rate = 0;

	for (size_t i = 0;
	     (timer = isotop_snapshot_softirq(snapshot, i)) && strcmp(timer->name, "TIMER") != 0;
	     i++)
		continue;
	require(timer);
	assert_between(timer->count, before, timer_softirqs());
	assert_state(timer->rate_state, "known");
	for (size_t i = 0; i < isotop_snapshot_interrupt_count(snapshot); i++) {
		const struct isotop_interrupt *row = isotop_snapshot_interrupt(snapshot, i);

		total_rate += row->rate_state == ISOTOP_STATE_KNOWN ? row->rate : 0;
	}
	assert_true(total_rate > 0);
	assert_string_equal(status_of(snapshot, "irq_affinity")->state, "active");
}

static void cpus_that_are_absent_have_no_softirqs(void **state)
{
	scratch_write("uptime", "1.00 1.00\n");
	scratch_write("softirqs", "CPU0 CPU1 CPU2 CPU3\nTIMER: 5 0 7 0\n");
	scratch_write("devices/system/cpu/present", "0,2\n");

	struct isotop_snapshot *snapshot = refreshed(COLLECTOR(
		"without=all", "demand=softirqs", test_format("proc_root=%s", scratch_path(".")),
		test_format("sys_root=%s", scratch_path("."))));

	assert_int_equal(isotop_snapshot_softirq_count(snapshot), 2);
	assert_int_equal(isotop_snapshot_softirq(snapshot, 1)->cpu, 2);
	assert_int_equal(isotop_snapshot_softirq(snapshot, 1)->count, 7);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(cells_are_keyed_by_the_printed_cpu),
		TEST(wrap_continues_and_reset_starts_afresh),
		TEST(chips_and_devices_of_other_machines),
		TEST(five_hundred_cpus_fit),
		TEST(affinity_prefers_the_effective_list),
		TEST(absent_and_masked_files_are_missing),
		TEST(this_machine_is_read),
		TEST(cpus_that_are_absent_have_no_softirqs),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
