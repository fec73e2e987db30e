package process

import "golang.org/x/sys/unix"

// LimitFileSize makes every write past that many bytes of a file fail, which is the
// nearest to a full disk that needs no root. Call lift to end that.
func (p *Process) LimitFileSize(bytes uint64) (lift func(), err error) {
	pid := p.cmd.Process.Pid
	var before unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before); err != nil {
		return nil, err
	}
	lift = func() {
		if !p.Exited() {
			_ = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil) // Fails only if it has just ended.
		}
	}
	return lift, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: before.Max}, nil)
}
