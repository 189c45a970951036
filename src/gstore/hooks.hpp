#pragma once

namespace plcuda::gstore {

// From _PG_init. May raise.
void install_hooks();

// Has the keeper told, at commit, which stores are gone and which are resident.
void reconcile_images_at_commit();

}  // namespace plcuda::gstore
