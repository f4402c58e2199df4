package web

import (
	"container/list"
	"net"
	"sync"
	"syscall"

	"github.com/teachclaw/substrate/api/auth"
)

const maxConnections = 4096

// Connections bounds the connections of all the process's listeners, since they share its descriptors.
var Connections = &ConnectionLimit{most: connectionRoom}

// connectionRoom leaves half the descriptors to the stores and to outgoing calls.
func connectionRoom() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return maxConnections
	}
	return int(min(limit.Cur/2, maxConnections))
}

// A ConnectionLimit closes an old connection for each that is too many. Refusing
// the newcomer would let whoever holds them all lock everyone else out.
type ConnectionLimit struct {
	most func() int

	mu       sync.Mutex
	places   map[net.Conn]place
	byCaller map[caller]*list.List // of net.Conn, oldest first; strangers are the zero caller
}

type place struct {
	who   caller
	entry *list.Element
}

// Add counts a new connection, as a stranger's.
func (l *ConnectionLimit) Add(conn net.Conn) {
	most := l.most()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.places == nil {
		l.places, l.byCaller = map[net.Conn]place{}, map[caller]*list.List{}
	}
	for len(l.places) >= max(most, 1) {
		victim := l.victim(most)
		l.remove(victim)
		_ = victim.Close()
	}
	l.add(conn, caller{})
}

// Identify says whose valid token a connection has shown.
func (l *ConnectionLimit) Identify(conn net.Conn, grant *auth.Grant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.remove(conn) {
		l.add(conn, callerOf(grant))
	}
}

// Remove stops counting a connection.
func (l *ConnectionLimit) Remove(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(conn)
}

// victim is the oldest of the strangers or, while they are few enough
// to be callers who have yet to speak, of whoever holds the most.
func (l *ConnectionLimit) victim(most int) net.Conn {
	chosen := l.byCaller[caller{}]
	if chosen == nil || chosen.Len() <= most/4 {
		for _, held := range l.byCaller {
			if chosen == nil || held.Len() > chosen.Len() {
				chosen = held
			}
		}
	}
	return chosen.Front().Value.(net.Conn)
}

func (l *ConnectionLimit) add(conn net.Conn, who caller) {
	if l.byCaller[who] == nil {
		l.byCaller[who] = list.New()
	}
	l.places[conn] = place{who: who, entry: l.byCaller[who].PushBack(conn)}
}

func (l *ConnectionLimit) remove(conn net.Conn) (found bool) {
	p, found := l.places[conn]
	if !found {
		return false
	}
	delete(l.places, conn)
	held := l.byCaller[p.who]
	held.Remove(p.entry)
	if held.Len() == 0 {
		delete(l.byCaller, p.who)
	}
	return true
}
