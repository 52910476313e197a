//go:build !linux

package access

import "net"

// promptAcks has nothing to set on this system.
func promptAcks(conn net.Conn) net.Conn { return conn }
