package transport

import (
	"net"
	"syscall"
)

// quickAcks makes conn acknowledge at once. OpenSSH's server holds a small packet back until the
// one before it is acknowledged, and Linux would delay that by 40 ms, several times in a command.
func quickAcks(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return ackingConn{conn, raw}
		}
	}
	return conn
}

type ackingConn struct {
	net.Conn
	raw syscall.RawConn
}

func (c ackingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	// The option does not last, and setting it sends the acknowledgement that is due.
	_ = c.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	return n, err
}
