//! The system calls that a script may not make.

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

const DENIED: &[libc::c_long] = &[
    // Each new process would have a memory limit of its own.
    #[cfg(target_arch = "x86_64")]
    libc::SYS_fork,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_vfork,
    libc::SYS_clone3,
    // These hold memory that the limit does not count.
    libc::SYS_memfd_create,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_shmget,
    libc::SYS_unshare,
    // These reach what no namespace divides.
    libc::SYS_socket,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
];

/// On x86-64 a call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;

/// The filter's code in hexadecimal, for the runner to install before it reads a script.
pub(super) fn filter() -> Result<String, String> {
    let code = compile().map_err(|error| format!("system calls cannot be filtered: {error}"))?;
    let bytes = code.iter().flat_map(|step| {
        [
            &step.code.to_ne_bytes()[..],
            &[step.jt, step.jf],
            &step.k.to_ne_bytes(),
        ]
        .concat()
    });
    Ok(bytes.map(|byte| format!("{byte:02x}")).collect())
}

#[allow(
    clippy::useless_conversion,
    reason = "a long has 32 bits on some targets"
)]
fn compile() -> Result<BpfProgram, BackendError> {
    let thread = SeccompCmpOp::MaskedEq(libc::CLONE_THREAD as u64);
    let is_process = SeccompCondition::new(0, SeccompCmpArgLen::Dword, thread, 0)?;
    let rules = (DENIED.iter().map(|&call| (call, Vec::new())))
        .chain([(libc::SYS_clone, vec![SeccompRule::new(vec![is_process])?])])
        .flat_map(|(call, rules)| {
            [
                (i64::from(call), rules.clone()),
                (i64::from(call) | X32, rules),
            ]
        });
    // With this error the C library starts a thread by `clone`, whose flags a filter can see.
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let target = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, target)?.try_into()
}
