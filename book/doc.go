// Package book holds exact numbers, order books, and a venue's snapshot of its books.
//
// Every type here is a value, as an int is: an edit makes a new value and leaves each copy of the
// old one intact, so any number of goroutines may read without a lock. Successive values share
// structure, and an edit costs what it changed, whatever the depth of the book or the number of
// instruments. No float ever touches a price or a quantity.
package book
