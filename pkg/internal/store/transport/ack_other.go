//go:build !linux

package transport

import "net"

// quickAcks has nothing to set on this system.
func quickAcks(conn net.Conn) net.Conn { return conn }
