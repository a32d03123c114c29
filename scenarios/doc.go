// Package scenarios holds stoat's own Ginkgo specs, a file for each theme. Importing it registers them.
package scenarios
