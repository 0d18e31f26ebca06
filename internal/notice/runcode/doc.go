// Package runcode lists the notice codes of whole runs and studies, which the library never gives.
// They are written as those of package notice are.
package runcode
