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
    """Of the last 10 s, when all tasks waited for a CPU."""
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
    location_database: str | None
    """The name that the GeoIP database gives itself (source `locations`)."""
    location_database_path: str | None
    """Its file (source `locations`)."""
    location_database_built_unix: float | None
    """When it was built (source `locations`)."""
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
    """Of one core, since the sample before."""
    cpu_percent_smoothed: float | None
    """The same, smoothed with a time constant of 1.5 s."""
    rss_bytes: int | None
    """Resident memory, shared pages included."""
    virtual_bytes: int | None
    """Address space."""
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
    command: str | None
    """Its arguments, joined by spaces (source `commands`)."""
    argument_count: int | None
    """Its rows in the table arguments (source `commands`)."""
    command_truncated: bool | None
    """Whether commands.max_bytes cut the command (source `commands`)."""
    exe: str | None
    """The path of its program (source `commands`)."""
    exe_deleted: bool | None
    """Whether that file has been deleted or replaced (source `commands`)."""
    user: str | None
    """The name of its effective user (source `commands`)."""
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
    """The TCP, UDP and Unix sockets that it holds (source `sockets`)."""
    outside_connections: int | None
    """Its connections with no other end on this machine (source `sockets`)."""
    net_send_rate: float | None
    """Sent over TCP, loopback included; a lower bound (source `socket_traffic`)."""
    net_recv_rate: float | None
    """Received over TCP, loopback included; a lower bound (source `socket_traffic`)."""
    oom_score: int | None
    """The higher, the sooner it is killed (source `oom`)."""
    oom_score_adj: int | None
    """From -1000, which exempts it, to 1000 (source `oom`)."""
    oom_rank: int | None
    """Its place among the sampled processes; 1 is killed first (source `oom`)."""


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
    """TCP, UDP and Unix sockets, once for each owner."""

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
    """tcp, udp or unix."""
    type: str
    """stream, datagram or seqpacket."""
    state: str
    """established, listen, unconnected, time_wait or another state of TCP."""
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
    """Received and not yet read."""
    send_queue_bytes: int | None
    """Written and not yet taken by the other end."""
    backlog: int | None
    """The connections that wait for a listener to accept them."""
    backlog_limit: int | None
    """How many may wait."""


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
    """What told of the event: proc_connector or sample_diff."""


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
    life_events: Table[LifeEvent]
    journal: Table[Journal]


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
    "life_events": LifeEvent,
    "journal": Journal,
}
