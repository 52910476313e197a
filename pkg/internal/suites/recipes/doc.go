// Package recipes tests the manual's links and examples, the GitHub Action and the pre-commit hook.
package recipes
