// Package traffictest checks the requests and bytes that portctl's writes take, which do not depend on the machine.
package traffictest
