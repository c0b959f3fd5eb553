// Package transport turns a venue's protocol into a feed of book snapshots.
//
// A [Protocol] does no I/O: it is given bytes, and tells its [Conn] and [Subscription] values what
// happened and what to send. Everything else is here, once for all venues: dialling, polling, REST,
// rate limits, keep-alive, backoff, freshness, and replay.
//
// A venue has one writer however many connections it has. It makes one call into a protocol at a
// time, and publishes only between calls, so a message is seen whole or not at all. A book that is
// in doubt is withdrawn before its resync starts. Reading a socket never waits for REST or a reader.
package transport
