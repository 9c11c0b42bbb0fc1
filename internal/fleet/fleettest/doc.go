// Package fleettest holds the tests that cross the link: a real master against test clients, a
// real minion against a mock master, and the two together. All run in one process, on loopback.
package fleettest
