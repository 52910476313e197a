// Package truth holds portctl to slices of public GitOps repos, and to a model-labelled table of the ports in them.
// GITOPS_SLICES names the folder with the slices and truth.tsv, which are not part of the project.
package truth
