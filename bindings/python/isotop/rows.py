"""The columns of each table, for editors and type checkers.

Written by generate_rows.py from the library's schema. Do not edit.
"""

from __future__ import annotations

from ._table import ProcessRow, Row, Table


class Sampler(Row):
    """The health of the background thread."""

    __slots__ = ()

    running: bool
    """Whether the background thread runs."""
    stalled: bool
    """Whether a source is stalled, or ten periods passed without a cycle."""
    last_cycle_seconds: float | None
    """Time since the last cycle ended."""
    quiet_seconds: float
    """Time since the last cycle ended, or else since the thread started."""
    frame_path: str | None
    """How the processes were read: procfs, cpuclock or bpf."""
    frame_path_reason: str | None
    """What stands in the way of a faster path; empty if nothing does."""
    status: str
    """One line on what is wrong; empty if nothing is."""


class SourceStatus(Row):
    """One row for each source that is on."""

    __slots__ = ()

    name: str
    """The source."""
    state: str
    """pending, active, partial, missing or stalled."""
    reason: str
    """What is lacking or stuck."""
    age_seconds: float | None
    """The age of its oldest row."""
    latency_seconds: float | None
    """How long its last scan took."""


class System(Row):
    """The machine as a whole."""

    __slots__ = ()

    memory_total_bytes: int | None
    """Memory that the kernel can use."""
    memory_available_bytes: int | None
    """What programs could get without swapping."""
    memory_free_bytes: int | None
    """Not used at all."""
    memory_buffers_bytes: int | None
    """Cached blocks of devices."""
    memory_cached_bytes: int | None
    """Cached files, shared memory included."""
    memory_shared_bytes: int | None
    """Shared memory and tmpfs."""
    memory_reclaimable_bytes: int | None
    """Kernel caches that can be freed."""
    swap_total_bytes: int | None
    """Swap space."""
    swap_free_bytes: int | None
    """Swap space not in use."""
    process_count: int
    """Processes in this snapshot."""
    task_count: int | None
    """Threads on the machine, in view or not."""
    tasks_running: int | None
    """Threads that run or wait for a CPU."""
    tasks_blocked: int | None
    """Threads that wait for I/O."""
    load_1: float | None
    """Load average over a minute."""
    load_5: float | None
    """Load average over 5 minutes."""
    load_15: float | None
    """Load average over 15 minutes."""
    uptime_seconds: float | None
    """Time since boot."""
    boot_time_unix: float | None
    """When the machine booted."""
    cpu_pressure_some_percent: float | None
    """Of the last 10 s, when some task waited for a CPU."""
    cpu_pressure_full_percent: float | None
    """Unsupported: the kernel defines it only for a cgroup."""
    memory_pressure_some_percent: float | None
    """Of the last 10 s, when some task waited for memory."""
    memory_pressure_full_percent: float | None
    """Of the last 10 s, when all tasks waited for memory."""
    io_pressure_some_percent: float | None
    """Of the last 10 s, when some task waited for I/O."""
    io_pressure_full_percent: float | None
    """Of the last 10 s, when all tasks waited for I/O."""
    restricted: bool
    """Whether hidepid keeps processes from this user."""
    swap_cached_bytes: int | None
    """Swapped out, and still in memory too."""
    zswap_bytes: int | None
    """Memory that zswap takes."""
    zswapped_bytes: int | None
    """The data in zswap, before compression."""
    memory_active_bytes: int | None
    """Recently used, and so freed last."""
    memory_inactive_bytes: int | None
    """Not recently used, and so freed first."""
    memory_dirty_bytes: int | None
    """Waiting to be written to files."""
    memory_writeback_bytes: int | None
    """Being written to files."""
    memory_slab_bytes: int | None
    """The kernel's own objects and caches."""
    memory_committed_bytes: int | None
    """Promised to programs, used or not."""
    memory_commit_limit_bytes: int | None
    """The most that strict overcommit would promise."""
    huge_pages_total_bytes: int | None
    """The pool of huge pages."""
    huge_pages_free_bytes: int | None
    """What is not in use of that pool."""
    huge_page_bytes: int | None
    """The size of its pages."""
    context_switches: int | None
    """Context switches since boot."""
    context_switch_rate: float | None
    """The rate of context_switches."""
    forks: int | None
    """Processes and threads made since boot."""
    fork_rate: float | None
    """The rate of forks."""
    interrupts: int | None
    """Hardware interrupts since boot."""
    interrupt_rate: float | None
    """The rate of interrupts."""
    softirqs: int | None
    """Soft interrupts since boot."""
    softirq_rate: float | None
    """The rate of softirqs."""
    cpu_pressure_some_60s_percent: float | None
    """Of the last 60 s, when some task waited for a CPU."""
    cpu_pressure_some_300s_percent: float | None
    """Of the last 300 s, when some task waited for a CPU."""
    cpu_pressure_some_seconds: float | None
    """All the time when some task waited for a CPU."""
    memory_pressure_some_60s_percent: float | None
    """Of the last 60 s, when some task waited for memory."""
    memory_pressure_some_300s_percent: float | None
    """Of the last 300 s, when some task waited for memory."""
    memory_pressure_some_seconds: float | None
    """All the time when some task waited for memory."""
    memory_pressure_full_60s_percent: float | None
    """Of the last 60 s, when all tasks waited for memory."""
    memory_pressure_full_300s_percent: float | None
    """Of the last 300 s, when all tasks waited for memory."""
    memory_pressure_full_seconds: float | None
    """All the time when all tasks waited for memory."""
    io_pressure_some_60s_percent: float | None
    """Of the last 60 s, when some task waited for I/O."""
    io_pressure_some_300s_percent: float | None
    """Of the last 300 s, when some task waited for I/O."""
    io_pressure_some_seconds: float | None
    """All the time when some task waited for I/O."""
    io_pressure_full_60s_percent: float | None
    """Of the last 60 s, when all tasks waited for I/O."""
    io_pressure_full_300s_percent: float | None
    """Of the last 300 s, when all tasks waited for I/O."""
    io_pressure_full_seconds: float | None
    """All the time when all tasks waited for I/O."""
    cpu_busy_percent: float | None
    """Of one core: the time that all CPUs ran anything, since the sample before."""
    cpu_unattributed_percent: float | None
    """The part of that in no total_cpu_percent: interrupts, processes out of view."""
    location_database: str | None
    """The name that the GeoIP database gives itself (source `locations`)."""
    location_database_path: str | None
    """Its file (source `locations`)."""
    location_database_built_unix: float | None
    """When it was built (source `locations`)."""
    oom_kills: int | None
    """Processes killed for memory since boot, also for a cgroup's limit (source `oom_kills`)."""
    host_name: str | None
    """Its name, in the caller's UTS namespace (source `system_detail`)."""
    kernel_release: str | None
    """As uname -r prints it (source `system_detail`)."""
    page_in_bytes: int | None
    """Read from block devices (source `system_detail`)."""
    page_out_bytes: int | None
    """Written to block devices (source `system_detail`)."""
    page_faults: int | None
    """Page faults of all kinds (source `system_detail`)."""
    major_page_faults: int | None
    """Those that had to read a disk (source `system_detail`)."""
    page_in_rate: float | None
    """The rate of page_in_bytes (source `system_detail`)."""
    page_out_rate: float | None
    """The rate of page_out_bytes (source `system_detail`)."""
    page_fault_rate: float | None
    """The rate of page_faults (source `system_detail`)."""
    major_page_fault_rate: float | None
    """The rate of major_page_faults (source `system_detail`)."""
    swap_in_bytes: int | None
    """Read from swap space (source `system_detail`)."""
    swap_out_bytes: int | None
    """Written to swap space (source `system_detail`)."""
    swap_in_rate: float | None
    """The rate of swap_in_bytes (source `system_detail`)."""
    swap_out_rate: float | None
    """The rate of swap_out_bytes (source `system_detail`)."""
    open_files: int | None
    """Open files on the machine, of every kind (source `system_detail`)."""
    open_files_limit: int | None
    """Their limit, fs.file-max (source `system_detail`)."""
    irq_pressure_full_percent: float | None
    """Of the last 10 s, when interrupts kept tasks from running (source `system_detail`)."""
    irq_pressure_full_60s_percent: float | None
    """The same over 60 s (source `system_detail`)."""
    irq_pressure_full_300s_percent: float | None
    """The same over 300 s (source `system_detail`)."""
    irq_pressure_full_seconds: float | None
    """All such time since boot (source `system_detail`)."""
    zram_total_bytes: int | None
    """The size of all zram devices (source `system_detail`)."""
    zram_stored_bytes: int | None
    """The data in them, before compression (source `system_detail`)."""
    zram_compressed_bytes: int | None
    """The same data, compressed (source `system_detail`)."""
    zram_memory_bytes: int | None
    """The memory that they take, overhead included (source `system_detail`)."""
    arc_bytes: int | None
    """The size of ZFS's cache, the ARC (source `system_detail`)."""
    arc_min_bytes: int | None
    """The least that it shrinks to (source `system_detail`)."""
    arc_max_bytes: int | None
    """The most that it grows to (source `system_detail`)."""
    arc_frequent_bytes: int | None
    """Its data that was used more than once (MFU) (source `system_detail`)."""
    arc_recent_bytes: int | None
    """Its data that was used once (MRU) (source `system_detail`)."""
    arc_anonymous_bytes: int | None
    """Its data that is not yet written (source `system_detail`)."""
    arc_header_bytes: int | None
    """Its headers (source `system_detail`)."""
    arc_compressed_bytes: int | None
    """Its data as it is stored (source `system_detail`)."""
    arc_uncompressed_bytes: int | None
    """The same data, uncompressed (source `system_detail`)."""
    arc_hits: int | None
    """Reads that it served (source `system_detail`)."""
    arc_misses: int | None
    """Reads that it could not serve (source `system_detail`)."""
    arc_hit_rate: float | None
    """The rate of arc_hits (source `system_detail`)."""
    arc_miss_rate: float | None
    """The rate of arc_misses (source `system_detail`)."""
    life_events_dropped: int | None
    """Life events, and the kernel's messages for them, that were lost (source `life_events`)."""
    journal_dropped: int | None
    """Lines of the journal that were lost (source `journal`)."""


class Cpu(Row):
    """One row for each CPU that is online."""

    __slots__ = ()

    cpu: int
    """The kernel's number for the CPU."""
    busy_percent: float | None
    """Neither idle nor waiting for I/O, since the sample before."""
    user_percent: float | None
    """In user mode, guests included."""
    nice_percent: float | None
    """In user mode with a positive nice."""
    system_percent: float | None
    """In the kernel."""
    irq_percent: float | None
    """In interrupts."""
    softirq_percent: float | None
    """In soft interrupts."""
    steal_percent: float | None
    """Taken by the hypervisor."""
    iowait_percent: float | None
    """Idle while a task waited for I/O."""
    idle_percent: float | None
    """Otherwise idle."""
    clock_hz: int | None
    """Its clock speed."""
    run_queue_wait_rate: float | None
    """Time that tasks waited for it."""
    core_kind: str | None
    """performance or efficiency, where cores differ."""
    guest_percent: float | None
    """The part of user_percent and nice_percent that ran virtual machines."""
    user_seconds: float | None
    """Time in user mode since boot, guests included."""
    nice_seconds: float | None
    """Time in user mode with a positive nice."""
    system_seconds: float | None
    """Time in the kernel."""
    irq_seconds: float | None
    """Time in interrupts."""
    softirq_seconds: float | None
    """Time in soft interrupts."""
    steal_seconds: float | None
    """Time taken by the hypervisor."""
    iowait_seconds: float | None
    """Time idle while a task waited for I/O."""
    idle_seconds: float | None
    """Time otherwise idle."""
    guest_seconds: float | None
    """The part of user_seconds that ran virtual machines."""
    guest_nice_seconds: float | None
    """The same part of nice_seconds."""
    core: int | None
    """Its core, within its package (source `system_detail`)."""
    package: int | None
    """Its package, or socket (source `system_detail`)."""
    cpuinfo_clock_hz: int | None
    """Its clock speed in /proc/cpuinfo, for where cpufreq gives no clock_hz (source
    `system_detail`)."""


class Process(ProcessRow):
    """One row for each process."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    ppid: int | None
    """Its parent; 0 if that is out of view."""
    process_group: int | None
    """Its process group."""
    session: int | None
    """Its session."""
    terminal: str | None
    """Its controlling terminal, or major:minor for a rare one."""
    name: str | None
    """Its name, which the kernel cuts at 15 bytes."""
    state: str | None
    """R running, S sleeping, D blocked, T stopped, Z zombie, I idle."""
    uid: int | None
    """Its effective user."""
    kernel_thread: bool | None
    """Whether it is a thread of the kernel."""
    thread_count: int | None
    """Its threads."""
    nice: int | None
    """From -20, the most favoured, to 19."""
    priority: int | None
    """The scheduler's priority; negative for real time."""
    policy: str | None
    """other, fifo, rr, batch, idle, deadline or ext."""
    last_cpu: int | None
    """The CPU that its main thread last ran on."""
    started_unix: float | None
    """When it started, to the second."""
    cpu_seconds: float | None
    """CPU time of all its threads."""
    cpu_user_seconds: float | None
    """CPU time in user mode."""
    cpu_system_seconds: float | None
    """CPU time in the kernel."""
    children_cpu_seconds: float | None
    """CPU time of the children that it has waited for."""
    cpu_percent: float | None
    """Of one core, since the sample before, also if it was born since."""
    cpu_percent_smoothed: float | None
    """The same, smoothed with a time constant of 1.5 s."""
    rss_bytes: int | None
    """Resident memory, shared pages included."""
    virtual_bytes: int | None
    """Address space."""
    shared_bytes: int | None
    """The part of rss_bytes that is files or shared memory: top's SHR."""
    text_bytes: int | None
    """Address space of its program's code, without libraries: top's CODE."""
    data_bytes: int | None
    """Address space of its private data and stack: top's DATA."""
    minor_faults: int | None
    """Page faults that needed no I/O."""
    major_faults: int | None
    """Page faults that needed I/O."""
    minor_fault_rate: float | None
    """The rate of minor_faults."""
    major_fault_rate: float | None
    """The rate of major_faults."""
    read_bytes: int | None
    """Read from storage, by it and the children that it has waited for."""
    write_bytes: int | None
    """Written to storage, likewise."""
    read_rate: float | None
    """The rate of read_bytes, less what a child has already shown."""
    write_rate: float | None
    """The rate of write_bytes, likewise."""
    syscall_read_bytes: int | None
    """Returned by read(2) and its kin, cached or not."""
    syscall_write_bytes: int | None
    """Taken by write(2) and its kin."""
    read_calls: int | None
    """Calls of read(2) and its kin."""
    write_calls: int | None
    """Calls of write(2) and its kin."""
    syscall_read_rate: float | None
    """The rate of syscall_read_bytes."""
    syscall_write_rate: float | None
    """The rate of syscall_write_bytes."""
    read_call_rate: float | None
    """The rate of read_calls."""
    write_call_rate: float | None
    """The rate of write_calls."""
    cancelled_write_bytes: int | None
    """Dirty pages that it truncated or deleted before they reached storage."""
    cancelled_write_rate: float | None
    """The rate of cancelled_write_bytes, less what a child has already shown."""
    foreground_group: int | None
    """The process group in its terminal's foreground; 0 if none is in view."""
    children_user_seconds: float | None
    """The part of children_cpu_seconds in user mode."""
    children_system_seconds: float | None
    """The part of children_cpu_seconds in the kernel."""
    children_minor_faults: int | None
    """The minor_faults of the children that it has waited for."""
    children_major_faults: int | None
    """The major_faults of the children that it has waited for."""
    children_cpu_percent: float | None
    """The CPU of the children that it reaped in the interval, less what they had shown."""
    total_cpu_percent: float | None
    """cpu_percent plus children_cpu_percent; over all rows, nothing counts twice."""
    command: str | None
    """Its arguments, joined by spaces (source `commands`)."""
    argument_count: int | None
    """Its rows in the table arguments (source `commands`)."""
    command_truncated: bool | None
    """Whether commands.max_bytes cut the command (source `commands`)."""
    program: str | None
    """Its name, without the kernel's cut at 15 bytes (source `commands`)."""
    exe: str | None
    """The path of its program (source `commands`)."""
    exe_deleted: bool | None
    """Whether that file has been deleted or replaced (source `commands`)."""
    user: str | None
    """The name of its effective user, or else the number (source `commands`)."""
    cgroup: str | None
    """The path of its cgroup; on v1, the deepest of them (source `commands`)."""
    unit: str | None
    """Its systemd unit (source `commands`)."""
    user_unit: str | None
    """Its unit under a user's own systemd (source `commands`)."""
    container_id: str | None
    """The container that its cgroup is named after (source `commands`)."""
    netns: int | None
    """Its network namespace (source `sockets`)."""
    socket_count: int | None
    """The TCP, UDP, Unix, raw and packet sockets that it holds (source `sockets`)."""
    outside_connections: int | None
    """Its connections with no other end on this machine (source `sockets`)."""
    tcp_send_bytes: int | None
    """Sent over TCP since the process or the source began (source `net_accounting`)."""
    tcp_recv_bytes: int | None
    """Received over TCP since the process or the source began (source `net_accounting`)."""
    udp_send_bytes: int | None
    """Sent over UDP since the process or the source began (source `net_accounting`)."""
    udp_recv_bytes: int | None
    """Received over UDP since the process or the source began (source `net_accounting`)."""
    tcp_send_rate: float | None
    """Sent over TCP (source `net_accounting`)."""
    tcp_recv_rate: float | None
    """Received over TCP (source `net_accounting`)."""
    udp_send_rate: float | None
    """Sent over UDP (source `net_accounting`)."""
    udp_recv_rate: float | None
    """Received over UDP (source `net_accounting`)."""
    net_send_rate: float | None
    """Sent, loopback included; without net_accounting a lower bound, of TCP (source
    `socket_traffic`)."""
    net_recv_rate: float | None
    """Received, loopback included; without net_accounting a lower bound, of TCP (source
    `socket_traffic`)."""
    gpu_bytes: int | None
    """The GPU memory that it uses, over all GPUs (source `gpu_memory`)."""
    fd_count: int | None
    """Open descriptors of every kind (source `open_files`)."""
    fd_limit: int | None
    """The soft limit on descriptors (source `open_files`)."""
    open_files: int | None
    """Distinct regular files that it has open (source `open_files`)."""
    deleted_bytes: int | None
    """The size of the deleted files that it has open (source `open_files`)."""
    deleted_allocated_bytes: int | None
    """The space that comes back once those files are closed everywhere (source `open_files`)."""
    locks_held: int | None
    """File locks and leases that it holds (source `file_locks`)."""
    blocked_on: int | None
    """The holder of the lock that it waits for; -1 if that cannot be named (source
    `file_locks`)."""
    blocked_on_start_ticks: int | None
    """That holder's start time; 0 beside -1 (source `file_locks`)."""
    oom_score: int | None
    """The higher, the sooner it is killed (source `oom`)."""
    oom_score_adj: int | None
    """From -1000, which exempts it, to 1000 (source `oom`)."""
    oom_rank: int | None
    """Its place among the sampled processes; 1 is killed first (source `oom`)."""
    pss_bytes: int | None
    """Resident memory, with each shared page divided among its users (source `memory_detail`)."""
    uss_bytes: int | None
    """Resident memory that no other process maps (source `memory_detail`)."""
    shared_clean_bytes: int | None
    """Mapped by others too, and unchanged (source `memory_detail`)."""
    shared_dirty_bytes: int | None
    """Mapped by others too, and changed (source `memory_detail`)."""
    private_clean_bytes: int | None
    """Its own, and unchanged (source `memory_detail`)."""
    private_dirty_bytes: int | None
    """Its own, and changed (source `memory_detail`)."""
    pss_anon_bytes: int | None
    """The part of its PSS that no file backs (source `memory_detail`)."""
    pss_file_bytes: int | None
    """The part of its PSS in files (source `memory_detail`)."""
    pss_shmem_bytes: int | None
    """The part of its PSS in shared memory and tmpfs (source `memory_detail`)."""
    swap_pss_bytes: int | None
    """Swapped out, divided like PSS (source `memory_detail`)."""
    referenced_bytes: int | None
    """Marked as recently used (source `memory_detail`)."""
    anonymous_bytes: int | None
    """Resident, and backed by no file (source `memory_detail`)."""
    lazy_free_bytes: int | None
    """Given back with MADV_FREE, but not yet taken (source `memory_detail`)."""
    anon_huge_bytes: int | None
    """In transparent huge pages (source `memory_detail`)."""
    hugetlb_bytes: int | None
    """In hugetlbfs pages, which RSS and PSS leave out (source `memory_detail`)."""
    locked_bytes: int | None
    """Locked in memory, divided like PSS (source `memory_detail`)."""
    peak_rss_bytes: int | None
    """Its largest RSS since its last exec (source `process_detail`)."""
    shared_rss_bytes: int | None
    """The part of its RSS in files and shared memory (source `process_detail`)."""
    swap_bytes: int | None
    """Its private memory that is in swap (source `process_detail`)."""
    voluntary_switches: int | None
    """Context switches in which its main thread went to sleep (source `process_detail`)."""
    involuntary_switches: int | None
    """Context switches in which its main thread was preempted (source `process_detail`)."""
    real_uid: int | None
    """Its real user (source `process_detail`)."""
    real_gid: int | None
    """Its real group (source `process_detail`)."""
    gid: int | None
    """Its effective group (source `process_detail`)."""
    wait_channel: str | None
    """The kernel function that its main thread sleeps in (source `process_detail`)."""
    cwd: str | None
    """Its working directory (source `process_detail`)."""
    cwd_deleted: bool | None
    """Whether that directory has been removed (source `process_detail`)."""
    io_class: str | None
    """realtime, best-effort, idle, or none to follow nice (source `process_detail`)."""
    io_priority: int | None
    """Within its I/O class, from 0, the highest, to 7 (source `process_detail`)."""
    allowed_cpus: str | None
    """The CPUs that its main thread may run on, such as 0-3,8 (source `process_detail`)."""
    saved_uid: int | None
    """Its saved user (source `process_detail`)."""
    saved_gid: int | None
    """Its saved group (source `process_detail`)."""
    supplementary_groups: str | None
    """Its other groups, by number (source `process_detail`)."""
    effective_capabilities: str | None
    """The capabilities in force, as a hexadecimal mask (source `process_detail`)."""
    permitted_capabilities: str | None
    """The capabilities that it may take up (source `process_detail`)."""
    inheritable_capabilities: str | None
    """The capabilities that a privileged program may inherit (source `process_detail`)."""
    bounding_capabilities: str | None
    """The most capabilities that an exec can grant (source `process_detail`)."""
    ambient_capabilities: str | None
    """The capabilities that any program inherits (source `process_detail`)."""
    seccomp: str | None
    """disabled, strict or filter (source `process_detail`)."""
    no_new_privileges: bool | None
    """Whether an exec can never grant it privileges (source `process_detail`)."""
    security_label: str | None
    """Its SELinux context, AppArmor profile or Smack label (source `process_detail`)."""
    cgroup_namespace: int | None
    """The inode of its cgroup namespace (source `process_detail`)."""
    ipc_namespace: int | None
    """The inode of its IPC namespace (source `process_detail`)."""
    mount_namespace: int | None
    """The inode of its mount namespace (source `process_detail`)."""
    net_namespace: int | None
    """The inode of its network namespace, which sockets gives as netns (source
    `process_detail`)."""
    pid_namespace: int | None
    """The inode of its pid namespace (source `process_detail`)."""
    time_namespace: int | None
    """The inode of its time namespace (source `process_detail`)."""
    user_namespace: int | None
    """The inode of its user namespace (source `process_detail`)."""
    uts_namespace: int | None
    """The inode of its UTS namespace (source `process_detail`)."""
    namespace_pid: int | None
    """Its pid in its own pid namespace (source `process_detail`)."""
    pending_signals: str | None
    """Signals that wait for the process, as a hexadecimal mask (source `process_detail`)."""
    thread_pending_signals: str | None
    """Signals that wait for its main thread (source `process_detail`)."""
    blocked_signals: str | None
    """Signals that its main thread blocks (source `process_detail`)."""
    ignored_signals: str | None
    """Signals that it ignores (source `process_detail`)."""
    caught_signals: str | None
    """Signals that it has handlers for (source `process_detail`)."""
    autogroup: int | None
    """The scheduler's group for its session (source `process_detail`)."""
    autogroup_nice: int | None
    """The nice value of that group (source `process_detail`)."""
    gpu_percent: float | None
    """Of one engine of a GPU, since the cycle before (source `gpu_usage`)."""
    gpu_seconds: float | None
    """Time that it has kept the engines of GPUs busy (source `gpu_usage`)."""
    threads_listed: int | None
    """Its rows in the table threads (source `threads`)."""
    total_voluntary_switches: int | None
    """Context switches in which one of its threads went to sleep (source `thread_detail`)."""
    total_involuntary_switches: int | None
    """Context switches in which one of its threads was preempted (source `thread_detail`)."""
    total_voluntary_switch_rate: float | None
    """How often its threads go to sleep (source `thread_detail`)."""
    total_involuntary_switch_rate: float | None
    """How often its threads are preempted (source `thread_detail`)."""
    pipe_ends: int | None
    """Its descriptors of pipes and FIFOs (source `pipes`)."""
    runs_deleted_code: bool | None
    """Whether its program or a library has been deleted or replaced (source `handles`)."""
    limits_listed: int | None
    """Its rows in the table limits (source `limits`)."""
    cpu_wait_seconds: float | None
    """Time that its threads were ready to run, and had no CPU (source `delays`)."""
    cpu_wait_percent: float | None
    """That wait as a share of the time since it was last read (source `delays`)."""
    io_wait_seconds: float | None
    """Time that its threads waited for block I/O (source `delays`)."""
    io_wait_percent: float | None
    """That wait as a share of the time since it was last read (source `delays`)."""
    swap_wait_seconds: float | None
    """Time that its threads waited for pages from swap (source `delays`)."""
    swap_wait_percent: float | None
    """That wait as a share of the time since it was last read (source `delays`)."""


class Argument(Row):
    """One row for each argument of each process."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    position: int
    """From 0, the name that it was called by."""
    argument: str
    """The argument."""


class Socket(Row):
    """TCP, UDP, Unix, raw and packet sockets, once for each owner."""

    __slots__ = ()

    pid: int | None
    """A process that holds it."""
    start_ticks: int | None
    """That one's start time."""
    process_name: str | None
    """The name of the process."""
    fd: int | None
    """Its lowest descriptor in that process."""
    protocol: str
    """tcp, udp, unix, raw or packet."""
    type: str
    """stream, datagram, seqpacket or raw."""
    state: str
    """established, listen, bound, unconnected, time_wait or another state of TCP."""
    local_address: str | None
    """An IP address, a path, or @ and an abstract name."""
    local_port: int | None
    """Its own port."""
    remote_address: str | None
    """The address or name of the other end."""
    remote_port: int | None
    """The other end's port."""
    netns: int | None
    """Its network namespace."""
    inode: int | None
    """The same in the rows of all owners."""
    unread_bytes: int | None
    """Not yet read; UDP adds overhead, Unix datagrams count the next only."""
    send_queue_bytes: int | None
    """Not yet taken by the other end; UDP and Unix add overhead."""
    backlog: int | None
    """The connections that wait for a listener to accept them."""
    backlog_limit: int | None
    """How many may wait."""
    family: str
    """ipv4, ipv6, unix or packet."""
    interface: str | None
    """The network interface that it is bound to."""
    ipv6_only: bool | None
    """Whether an IPv6 socket that listens or is unconnected refuses IPv4."""
    protocol_number: int | None
    """The IP protocol of a raw socket, or the EtherType of a packet socket."""


class Link(Row):
    """Pairs of processes that a socket connects."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    peer_pid: int
    """The process with the higher pid."""
    peer_start_ticks: int
    """That one's start time."""
    tcp_connections: int
    """Between the two, by TCP."""
    udp_connections: int
    """Between the two, by UDP."""
    unix_connections: int
    """Between the two, by Unix sockets."""
    traffic_rate: float | None
    """Passed over TCP, both ways together; a lower bound (source `socket_traffic`)."""


class Remote(Row):
    """Connections with no other end on this machine."""

    __slots__ = ()

    pid: int | None
    """A process that holds it."""
    start_ticks: int | None
    """That one's start time."""
    process_name: str | None
    """The name of the process."""
    protocol: str
    """tcp or udp."""
    address: str
    """The other end's IP address."""
    port: int
    """The other end's port."""
    local_address: str
    """This end's IP address."""
    local_port: int
    """This end's port."""
    inode: int
    """That of its socket."""
    rtt_seconds: float | None
    """The smoothed time of a round trip (source `socket_traffic`)."""
    send_rate: float | None
    """Sent and acknowledged (source `socket_traffic`)."""
    recv_rate: float | None
    """Received, whether read or not (source `socket_traffic`)."""
    location: str | None
    """known if the database has the address, or else private or unlisted (source `locations`)."""
    city: str | None
    """Its English name (source `locations`)."""
    country: str | None
    """Its two-letter ISO code (source `locations`)."""
    latitude: float | None
    """Degrees north (source `locations`)."""
    longitude: float | None
    """Degrees east (source `locations`)."""


class Gpu(Row):
    """One row for each GPU."""

    __slots__ = ()

    driver: str
    """Its kernel driver."""
    name: str | None
    """Its product name."""
    pci_address: str | None
    """Where it is on the PCI bus."""
    suspended: bool
    """Whether it is asleep, and so was not asked."""
    memory_total_bytes: int | None
    """Its own memory."""
    memory_used_bytes: int | None
    """How much of that is in use."""
    busy_percent: float | None
    """How busy it is, as its driver measures that (source `gpu_usage`)."""
    temperature_celsius: float | None
    """Its temperature (source `gpu_usage`)."""
    power_watts: float | None
    """The power that it draws (source `gpu_usage`)."""


class Cgroup(Row):
    """The cgroups of the sampled processes, and those of the cycle before."""

    __slots__ = ()

    path: str
    """Its path, as /proc/PID/cgroup has it."""
    process_count: int
    """Sampled processes directly in it."""
    memory_bytes: int | None
    """Memory charged to it, cached files included."""
    memory_limit_bytes: int | None
    """The tightest memory limit on it or an ancestor."""
    memory_peak_bytes: int | None
    """The most that memory_bytes has been."""
    oom_kills: int | None
    """Its processes killed for memory."""
    cpu_seconds: float | None
    """CPU time of all that have been in it."""
    cpu_percent: float | None
    """Of one core, since the cycle before."""
    cpu_quota_percent: float | None
    """The tightest quota on it or an ancestor, of one core."""
    quota_periods: int | None
    """Periods of its own quota that it ran in."""
    throttled_periods: int | None
    """Those in which the quota ran out."""
    throttled_seconds: float | None
    """Time that its quota held it back, summed over CPUs."""
    throttled_rate: float | None
    """The rate of throttled_seconds."""
    read_bytes: int | None
    """Read from all block devices."""
    write_bytes: int | None
    """Written to all block devices."""
    read_rate: float | None
    """The rate of read_bytes."""
    write_rate: float | None
    """The rate of write_bytes."""
    pids: int | None
    """Its processes and their threads."""
    pids_limit: int | None
    """The tightest limit on pids on it or an ancestor."""
    cpu_pressure_some_percent: float | None
    """Of the last 10 s, when one of its tasks waited for a CPU."""
    cpu_pressure_full_percent: float | None
    """Of the last 10 s, when all its tasks waited for a CPU."""
    memory_pressure_some_percent: float | None
    """Of the last 10 s, when one of its tasks waited for memory."""
    memory_pressure_full_percent: float | None
    """Of the last 10 s, when all its tasks waited for memory."""
    io_pressure_some_percent: float | None
    """Of the last 10 s, when one of its tasks waited for I/O."""
    io_pressure_full_percent: float | None
    """Of the last 10 s, when all its tasks waited for I/O."""
    unit: str | None
    """The unit of the system's systemd that it belongs to."""
    container_id: str | None
    """The container that it belongs to."""
    working_set_bytes: int | None
    """memory_bytes less its inactive file pages, which are the first to be freed (source
    `cgroup_detail`)."""
    anonymous_bytes: int | None
    """Memory that no file backs (source `cgroup_detail`)."""
    file_bytes: int | None
    """Cached files, shared memory included (source `cgroup_detail`)."""
    swap_bytes: int | None
    """Swap space that it uses (source `cgroup_detail`)."""
    allowed_cpus: str | None
    """The CPUs that it may run on, as in 0-3,8 (source `cgroup_detail`)."""


class File(Row):
    """One row for each descriptor of a regular file."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    fd: int
    """The descriptor."""
    path: str | None
    """Its path, or the last that it had."""
    deleted: bool
    """Whether no name is left for it."""
    size_bytes: int
    """Its size."""
    allocated_bytes: int | None
    """The space that it takes, as du counts it."""
    device: int
    """The device that it is on, as stat gives it."""
    inode: int
    """Its number on that device."""


class Lock(Row):
    """One row for each holder of a file lock, and each waiter."""

    __slots__ = ()

    pid: int | None
    """The process that holds it or waits for it."""
    start_ticks: int | None
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    kind: str
    """posix, flock, ofd, lease or delegation."""
    mode: str
    """read or write; unlock for a lease that is being broken."""
    waiting: bool
    """Whether it is waited for, and not held."""
    path: str | None
    """The file, as its holder has it open."""
    fd: int | None
    """The descriptor that it is held through."""
    range_start: int
    """The first byte that it covers."""
    range_end: int | None
    """The last; none for the end of the file."""
    device: int
    """The device of the file system."""
    inode: int
    """The file's number in it."""
    taker_pid: int | None
    """The process that asked for it, which may have exited since."""
    lock_id: int
    """The same for each holder of one lock, within a snapshot."""
    held: int
    """1 for a holder, and 0 for a waiter."""


class Interrupt(Row):
    """One row for each hardware interrupt and CPU."""

    __slots__ = ()

    name: str
    """Its number, or a word such as LOC."""
    cpu: int | None
    """The CPU; none for a count of the whole machine."""
    count: int
    """How often it has come."""
    rate: float | None
    """How often it came since the cycle before."""
    chip: str | None
    """The interrupt controller."""
    devices: str | None
    """The devices that raise it."""
    description: str | None
    """The kernel's words for one that has no number."""


class Softirq(Row):
    """One row for each kind of softirq and CPU."""

    __slots__ = ()

    name: str
    """The kind of work, such as NET_RX."""
    cpu: int | None
    """The CPU."""
    count: int
    """How often it has run."""
    rate: float | None
    """How often it ran since the cycle before."""


class IrqAffinity(Row):
    """One row for each interrupt that has a number."""

    __slots__ = ()

    name: str
    """The interrupt's number."""
    cpus: str | None
    """The CPUs that serve it, as in 0-3,8; none while it is not in use."""
    allowed_cpus: str
    """The CPUs that may serve it."""


class Disk(Row):
    """One row for each block device and partition."""

    __slots__ = ()

    name: str
    """The kernel's name for it."""
    mapper_name: str | None
    """Its name in /dev/mapper."""
    device: int
    """Its device number."""
    partition: bool | None
    """Whether it is a partition."""
    stacked: bool | None
    """Whether it lies on other devices, or on a file."""
    base_device: int | None
    """The whole disk at the bottom of its stack, or the first of them."""
    size_bytes: int | None
    """Its size."""
    read_bytes: int
    """Read from it."""
    write_bytes: int
    """Written to it."""
    read_rate: float | None
    """The rate of read_bytes."""
    write_rate: float | None
    """The rate of write_bytes."""
    read_operations: int
    """Reads that have ended."""
    write_operations: int
    """Writes that have ended."""
    read_operation_rate: float | None
    """The rate of read_operations."""
    write_operation_rate: float | None
    """The rate of write_operations."""
    merged_reads: int | None
    """Reads that were joined to a neighbour."""
    merged_writes: int | None
    """Writes that were joined to a neighbour."""
    read_seconds: float | None
    """Time that all reads have taken."""
    write_seconds: float | None
    """Time that all writes have taken."""
    busy_seconds: float | None
    """Time with a request in flight."""
    in_flight: int | None
    """Requests in flight."""
    busy_percent: float | None
    """With a request in flight, since the cycle before."""
    queue_length: float | None
    """The mean of in_flight since the cycle before."""
    wait_seconds: float | None
    """The mean time of a read or write since the cycle before."""
    read_wait_seconds: float | None
    """The same of a read."""
    write_wait_seconds: float | None
    """The same of a write."""
    discard_bytes: int | None
    """Discarded."""
    discard_operations: int | None
    """Discards that have ended."""
    discard_rate: float | None
    """The rate of discard_bytes."""
    flush_operations: int | None
    """Flushes of its cache."""
    flush_rate: float | None
    """The rate of flush_operations."""


class Interface(Row):
    """One row for each network interface."""

    __slots__ = ()

    name: str
    """Its name."""
    netns: int | None
    """Its network namespace."""
    index: int
    """The kernel's number for it in that namespace."""
    kind: str | None
    """For a virtual one: veth, bridge, tun and so on."""
    state: str
    """up, down, lowerlayerdown, dormant; unknown if it does not tell."""
    up: bool
    """Whether it is switched on and can pass packets."""
    loopback: bool
    """Whether it is the loopback."""
    mtu_bytes: int | None
    """The largest packet that it sends."""
    speed_bytes_per_second: int | None
    """The speed of its link."""
    duplex: str | None
    """full or half."""
    hardware_address: str | None
    """Its MAC address, or the like."""
    recv_bytes: int | None
    """Received."""
    send_bytes: int | None
    """Sent."""
    recv_rate: float | None
    """The rate of recv_bytes."""
    send_rate: float | None
    """The rate of send_bytes."""
    recv_packets: int | None
    """Packets received."""
    send_packets: int | None
    """Packets sent."""
    recv_packet_rate: float | None
    """The rate of recv_packets."""
    send_packet_rate: float | None
    """The rate of send_packets."""
    recv_errors: int | None
    """Bad packets received."""
    send_errors: int | None
    """Packets that could not be sent."""
    recv_error_rate: float | None
    """The rate of recv_errors."""
    send_error_rate: float | None
    """The rate of send_errors."""
    recv_drops: int | None
    """Incoming packets that were dropped or missed."""
    send_drops: int | None
    """Outgoing packets that were dropped."""
    recv_drop_rate: float | None
    """The rate of recv_drops."""
    send_drop_rate: float | None
    """The rate of send_drops."""


class Address(Row):
    """One row for each IP address of an interface."""

    __slots__ = ()

    interface: str
    """The name of its interface."""
    netns: int | None
    """Its network namespace."""
    address: str
    """The address."""
    prefix_length: int
    """The bits that name its network."""
    family: str
    """ipv4 or ipv6."""
    scope: str
    """global, site, link or host."""
    broadcast: str | None
    """Its broadcast address."""
    peer: str | None
    """The far end of a point-to-point link."""


class Filesystem(Row):
    """One row for each mount."""

    __slots__ = ()

    mount_point: str
    """Where it is mounted."""
    source: str
    """What was mounted: a device, a server's export, a word."""
    type: str
    """ext4, nfs4, tmpfs and so on."""
    root: str
    """The folder of the file system that the mount shows."""
    options: str
    """The options of the mount."""
    device: int
    """The device number of its files."""
    superblock: int
    """A number that the mounts of one file system share."""
    read_only: bool
    """Whether the mount or its file system is read-only."""
    hung: bool
    """Whether it has not answered in time."""
    total_bytes: int | None
    """Its size."""
    used_bytes: int | None
    """In use."""
    available_bytes: int | None
    """Free, less the reserve for root."""
    used_percent: float | None
    """In use, of what is used or available."""
    total_inodes: int | None
    """The most files that it can hold."""
    used_inodes: int | None
    """The files that it holds."""
    available_inodes: int | None
    """The files that it has room for."""
    used_inodes_percent: float | None
    """used_inodes, of total_inodes."""


class Sensor(Row):
    """One row for each thermometer, fan, battery and mains adapter."""

    __slots__ = ()

    chip: str
    """The name of its chip, the type of its thermal zone, or power_supply."""
    device: str | None
    """The device that its chip belongs to."""
    name: str
    """The kernel's name for it: temp1, fan2, thermal_zone0, BAT0."""
    kind: str
    """temperature, fan, battery or mains."""
    label: str | None
    """What it measures, or a battery's model."""
    suspended: bool
    """Whether its device is or may be asleep, and so was not asked."""
    temperature_celsius: float | None
    """Its temperature."""
    high_celsius: float | None
    """Above this the device warns or slows down."""
    critical_celsius: float | None
    """Above this it shuts down."""
    fan_rpm: float | None
    """The fan's speed."""
    fan_min_rpm: float | None
    """Its lower limit."""
    fan_max_rpm: float | None
    """Its upper limit."""
    status: str | None
    """charging, discharging, not charging or full."""
    charge_percent: float | None
    """How full the battery is."""
    energy_joules: float | None
    """What it holds."""
    energy_full_joules: float | None
    """What it holds when full."""
    power_watts: float | None
    """What flows into it or out of it."""
    remaining_seconds: float | None
    """Until it is empty, while it discharges."""
    online: bool | None
    """Whether the mains are plugged in."""


class Thread(Row):
    """One row for each thread."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    tid: int
    """The thread; the main one has the process's pid."""
    thread_start_ticks: int
    """When the thread started."""
    name: str
    """The thread's own name."""
    state: str
    """One letter, as for a process."""
    cpu_seconds: float
    """Its CPU time."""
    cpu_percent: float | None
    """Of one core, since it was last read."""
    last_cpu: int | None
    """The CPU that it last ran on."""
    cpu_user_seconds: float
    """Its CPU time in user mode."""
    cpu_system_seconds: float
    """Its CPU time in the kernel."""
    nice: int
    """From -20, the most favoured, to 19."""
    priority: int
    """The kernel's priority, as for a process."""
    policy: str | None
    """other, fifo, rr, batch, idle, deadline or ext."""
    minor_faults: int
    """Page faults that needed no I/O."""
    major_faults: int
    """Page faults that needed I/O."""
    minor_fault_rate: float | None
    """Minor faults since it was last read."""
    major_fault_rate: float | None
    """Major faults since it was last read."""
    read_bytes: int | None
    """What it has had read from storage (source `thread_detail`)."""
    write_bytes: int | None
    """What it has had written to storage (source `thread_detail`)."""
    read_rate: float | None
    """How fast it reads from storage (source `thread_detail`)."""
    write_rate: float | None
    """How fast it writes to storage (source `thread_detail`)."""
    voluntary_switches: int | None
    """Context switches in which it went to sleep (source `thread_detail`)."""
    involuntary_switches: int | None
    """Context switches in which it was preempted (source `thread_detail`)."""
    voluntary_switch_rate: float | None
    """How often it goes to sleep (source `thread_detail`)."""
    involuntary_switch_rate: float | None
    """How often it is preempted (source `thread_detail`)."""
    cpu_wait_seconds: float | None
    """Time that it was ready to run, and had no CPU (source `thread_detail`)."""
    cpu_wait_percent: float | None
    """That wait as a share of the time since it was last read (source `thread_detail`)."""
    wait_channel: str | None
    """The kernel function that it sleeps in (source `thread_detail`)."""
    io_class: str | None
    """realtime, best-effort, idle, or none to follow nice (source `thread_detail`)."""
    io_priority: int | None
    """Within its I/O class, from 0, the highest, to 7 (source `thread_detail`)."""


class Pipe(Row):
    """One row for each reader and writer of a pipe or FIFO."""

    __slots__ = ()

    pid: int
    """The reader."""
    start_ticks: int
    """The reader's start time."""
    process_name: str | None
    """The name of the process."""
    fd: int
    """The reader's lowest descriptor for it."""
    peer_pid: int
    """The writer."""
    peer_start_ticks: int
    """The writer's start time."""
    peer_fd: int
    """The writer's lowest descriptor for it."""
    inode: int
    """The number of the pipe, or the FIFO's inode."""
    path: str | None
    """The path of a FIFO."""


class Handle(Row):
    """One row for each descriptor, mapped file, directory and program that a process holds."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    kind: str | None
    """cwd, root, exe, mapping; or file, directory, device or fifo."""
    fd: int | None
    """The descriptor, for the last four kinds."""
    path: str | None
    """Its path, or the last that it had."""
    deleted: bool
    """Whether it has been deleted or replaced."""
    mode: str | None
    """The letters r, w and x that apply, or path for O_PATH."""
    position_bytes: int | None
    """Where the next read or write goes."""
    mapped_bytes: int | None
    """The size of all the process's mappings of the file."""
    device: int | None
    """The device that it is on, as stat gives it."""
    inode: int | None
    """Its number on that device."""
    mount_point: str | None
    """The mount that it keeps busy."""
    mount_root: str | None
    """The folder of the file system that is mounted there."""
    mount_device: int | None
    """The device of that file system, as mountinfo gives it."""


class Limit(Row):
    """One row for each process and resource."""

    __slots__ = ()

    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    process_name: str | None
    """The name of the process."""
    resource: str
    """As prlimit names it: nofile, nproc, as."""
    soft: int | None
    """The limit in force; none if unlimited."""
    hard: int | None
    """How far the process may raise it; none if unlimited."""
    unit: str
    """What the limits count."""


class LifeEvent(Row):
    """Every fork, exec and exit since the sample before."""

    __slots__ = ()

    time_unix: float
    """When it happened; for sample_diff's exits, when it was seen."""
    kind: str
    """fork, exec or exit."""
    pid: int
    """The process."""
    start_ticks: int
    """Its start time, which completes its identity."""
    identity_estimated: bool
    """Whether it was gone before its start time could be read."""
    ppid: int | None
    """Its parent."""
    name: str | None
    """Its name; after an exec, the new one."""
    exit_code: int | None
    """What it passed to exit."""
    signal: int | None
    """The signal that killed it."""
    cpu_seconds: float | None
    """CPU time of all its threads."""
    peak_rss_bytes: int | None
    """The most memory that it had resident."""
    read_bytes: int | None
    """Read from storage in its life."""
    write_bytes: int | None
    """Written to storage in its life."""
    mechanism: str
    """What told of the event: bpf, proc_connector or sample_diff."""
    command: str | None
    """The arguments of an exec, joined by spaces."""
    command_truncated: bool | None
    """Whether the command was cut at 4 KiB."""
    uid: int | None
    """Its effective user id."""
    user: str | None
    """The name of that user."""
    cgroup: str | None
    """The path of its cgroup; on v1, the deepest of them."""
    tcp_send_bytes: int | None
    """Sent over TCP in its life."""
    tcp_recv_bytes: int | None
    """Received over TCP in its life."""
    udp_send_bytes: int | None
    """Sent over UDP in its life."""
    udp_recv_bytes: int | None
    """Received over UDP in its life."""


class Journal(Row):
    """The lines that the journal has gained since the sample before."""

    __slots__ = ()

    time_unix: float
    """When the journal received it."""
    priority: int | None
    """From 0, emergency, to 7, debug."""
    identifier: str | None
    """The writer's tag, or else its name."""
    pid: int | None
    """The writer."""
    start_ticks: int | None
    """Its start time, if it is in this snapshot."""
    unit: str | None
    """Its systemd unit."""
    message: str | None
    """The text, up to 4 KiB."""
    truncated: bool
    """Whether the text was cut."""


class Total(Row):
    """Sums over groups of processes, with counters that never fall."""

    __slots__ = ()

    group: str | None
    """The name of a rule, or a value of the column in totals.by."""
    members: int
    """The processes in the group now, without zombies."""
    rss_bytes: int
    """The sum of their resident memory."""
    thread_count: int
    """Their threads."""
    fd_count: int | None
    """Their descriptors; needs open_files."""
    fullest_fd_percent: float | None
    """How near any member is to its limit of descriptors; needs open_files."""
    oldest_started_unix: float | None
    """When the oldest member started."""
    cpu_seconds: float
    """CPU time of members, past and present."""
    cpu_percent: float | None
    """Its growth, of one core."""
    minor_faults: int
    """Their page faults that needed no I/O."""
    major_faults: int
    """Their page faults that needed I/O."""
    minor_fault_rate: float | None
    """Minor faults."""
    major_fault_rate: float | None
    """Major faults."""
    read_bytes: int | None
    """Read from storage."""
    write_bytes: int | None
    """Written to storage."""
    read_rate: float | None
    """Reading from storage."""
    write_rate: float | None
    """Writing to storage."""
    tcp_send_bytes: int | None
    """Sent over TCP; needs net_accounting."""
    tcp_recv_bytes: int | None
    """Received over TCP."""
    udp_send_bytes: int | None
    """Sent over UDP."""
    udp_recv_bytes: int | None
    """Received over UDP."""
    tcp_send_rate: float | None
    """Sending over TCP."""
    tcp_recv_rate: float | None
    """Receiving over TCP."""
    udp_send_rate: float | None
    """Sending over UDP."""
    udp_recv_rate: float | None
    """Receiving over UDP."""


class Tables:
    """The tables of a snapshot."""

    sampler: Sampler
    source_status: Table[SourceStatus]
    system: System
    cpus: Table[Cpu]
    processes: Table[Process]
    arguments: Table[Argument]
    sockets: Table[Socket]
    links: Table[Link]
    remotes: Table[Remote]
    gpus: Table[Gpu]
    cgroups: Table[Cgroup]
    files: Table[File]
    locks: Table[Lock]
    interrupts: Table[Interrupt]
    softirqs: Table[Softirq]
    irq_affinity: Table[IrqAffinity]
    disks: Table[Disk]
    interfaces: Table[Interface]
    addresses: Table[Address]
    filesystems: Table[Filesystem]
    sensors: Table[Sensor]
    threads: Table[Thread]
    pipes: Table[Pipe]
    handles: Table[Handle]
    limits: Table[Limit]
    life_events: Table[LifeEvent]
    journal: Table[Journal]
    totals: Table[Total]


BY_TABLE: dict[str, type[Row]] = {
    "sampler": Sampler,
    "source_status": SourceStatus,
    "system": System,
    "cpus": Cpu,
    "processes": Process,
    "arguments": Argument,
    "sockets": Socket,
    "links": Link,
    "remotes": Remote,
    "gpus": Gpu,
    "cgroups": Cgroup,
    "files": File,
    "locks": Lock,
    "interrupts": Interrupt,
    "softirqs": Softirq,
    "irq_affinity": IrqAffinity,
    "disks": Disk,
    "interfaces": Interface,
    "addresses": Address,
    "filesystems": Filesystem,
    "sensors": Sensor,
    "threads": Thread,
    "pipes": Pipe,
    "handles": Handle,
    "limits": Limit,
    "life_events": LifeEvent,
    "journal": Journal,
    "totals": Total,
}
