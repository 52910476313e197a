package httpapi

import (
	"fmt"
	"testing"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestADeniedRequestFailsAlone(t *testing.T) {
	r := newRig(t)
	rules := fmt.Sprintf(`rules: [{name: closed, deny: port == %d || targetNamespace == "vault"}]`, firstPort)
	r.repo.Commit("main", gittest.Files{inventory.PolicyFile: rules})
	held := r.start().Reserve()
	equal(t, "port", held.Port, firstPort+1)
	finish := r.occupy()
	denied := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "vault/server", held.Secret) })
	allowed := queued(r, func() apitest.Reply { return r.Allocate(held.Port, "app/web", held.Secret) })
	finish()
	denied().Want(t, 409, "the rule closed denies")
	allowed().Want(t, 200)
}
