#include "keeper/shelf.hpp"

#include <sys/eventfd.h>

#include "support.hpp"

namespace plcuda::keeper {
namespace {

using Tables = std::vector<uint32_t>;

constexpr uint64_t page = 4096;

// The limit is ten pages.
class ShelfTest : public testing::Test {
 protected:
  static Request request(uint32_t table, uint64_t pages, uint64_t version = 1) {
    return {.kind = Request::Kind::begin,
            .key = {{1, table}, channel::cpu_device(0), version, 0},
            .bytes = pages * page,
            .limit = 10 * page,
            .table_name = "t",
            .witness = "."};
  }

  static Request with(bool Request::*flag, Request request, bool value = true) {
    request.*flag = value;
    return request;
  }

  Pin load(const Request& request) {
    Shelf::Work work = shelf.begin(request, {}).value();
    shelf.publish(*work.image, {});
    return std::move(work.image);
  }

  bool has_to_wait(const Request& request) { return !shelf.begin(request, {}); }

  std::string refusal(const Request& request, std::span<const Pin> held = {}) {
    try {
      shelf.begin(request, held);
    } catch (const Error& error) {
      return error.message() + ": " + error.detail();
    }
    return "no error";
  }

  // Of the images, oldest first.
  Tables tables(uint32_t database = 1) const {
    Tables found;
    for (const ImageRecord& record : shelf.list_images(database)) {
      found.push_back(record.table);
    }
    return found;
  }

  Lease& lease(Image& image, Lease::State state) {
    image.holders.push_back({&leases, 0});
    leases.at(0).state = state;
    return leases.at(0);
  }

  const LeaseTable leases{create_memory_file("leases", Lease::count * sizeof(Lease))};
  Shelf shelf;
};

TEST_F(ShelfTest, TheImageUsedLongestAgoGoesFirst) {
  Image& first = *load(request(1, 3));
  load(request(2, 3));
  load(request(3, 4));
  lease(first, Lease::State::idle).last_use = Clock::now();
  load(request(4, 3));
  EXPECT_EQ(tables(), (Tables{1, 3, 4}));
  EXPECT_EQ(shelf.list_stores(1).at(1).evictions, 1);
}

TEST_F(ShelfTest, ASupersededImageGoesBeforeAnOlderOne) {
  load(request(1, 3));
  load(request(2, 3));
  load(request(2, 3, 2));
  load(request(3, 3));
  EXPECT_EQ(tables(), (Tables{1, 2, 3}));
  EXPECT_EQ(shelf.find(request(2, 3).key), nullptr);
  EXPECT_EQ(shelf.list_stores(1).at(1).evictions, 0);
}

TEST_F(ShelfTest, ThePredecessorIsTheBaseIfBothFitAndElseGoesFirst) {
  load(request(1, 2));
  load(request(2, 4));
  EXPECT_EQ(shelf.begin(request(2, 4, 2), {}).value().base.value()->key.version, 1);
  EXPECT_FALSE(shelf.begin(request(2, 8, 3), {}).value().base);
  EXPECT_EQ(tables(), Tables{1});
}

TEST_F(ShelfTest, AWriterDoesNotPileUpVersions) {
  for (uint64_t version = 1; version < 8; ++version) {
    load(request(1, 1, version));
  }
  EXPECT_EQ(tables(), (Tables{1, 1}));
}

TEST_F(ShelfTest, AResidentImageGivesWayOnlyToItsSuccessor) {
  load(with(&Request::resident, request(1, 8)));
  load(request(2, 1));
  EXPECT_EQ(refusal(request(3, 3)),
            "image of table \"t\" does not fit on the CPU device: It needs 12288 bytes. "
            "plcuda.gstore_memory_limit allows 40960, of which 32768 are held by resident tables, "
            "exports and running calls.");
  EXPECT_NE(refusal(with(&Request::exported, with(&Request::resident, request(1, 8)))), "no error");
  load(with(&Request::resident, request(1, 8, 2)));
  EXPECT_EQ(tables(), (Tables{2, 1})) << "a refusal evicts nothing";
  shelf.set_resident({1, 1}, false);
  load(request(3, 3));
  EXPECT_EQ(tables(), Tables{3});
}

TEST_F(ShelfTest, WaitsForThePinsOfOthersButNotForItsOwn) {
  {
    const Pin pin = load(request(1, 6));
    load(request(2, 2));
    EXPECT_TRUE(has_to_wait(request(3, 6)));
    EXPECT_NE(refusal(request(3, 6), {&pin, 1}), "no error");
    EXPECT_NE(refusal(with(&Request::may_wait, request(3, 6), false)), "no error");
    EXPECT_EQ(shelf.evict({1, 1}), 0);
    EXPECT_EQ(tables(), (Tables{1, 2}));
  }
  EXPECT_FALSE(has_to_wait(request(3, 6)));
}

TEST_F(ShelfTest, DoesNotWaitForItsOwnPinOnADroppedStore) {
  const Pin pin = load(request(1, 6));
  shelf.forget({1, 1});
  EXPECT_TRUE(has_to_wait(request(2, 6)));
  EXPECT_NE(refusal(request(2, 6), {&pin, 1}), "no error");
}

TEST_F(ShelfTest, MemoryIsFreeOnlyOnceTheWorkerHasUnmappedIt) {
  Lease& held = lease(*load(request(1, 6)), Lease::State::in_use);
  eventfd_t announced = 0;
  EXPECT_TRUE(has_to_wait(request(2, 6)));
  EXPECT_EQ(tables(), Tables{1});
  EXPECT_NE(eventfd_read(leases.revocation_event().get(), &announced), 0);

  held.state = Lease::State::idle;
  EXPECT_TRUE(has_to_wait(request(2, 6)));
  EXPECT_TRUE(held.state == Lease::State::revoked);
  EXPECT_EQ(eventfd_read(leases.revocation_event().get(), &announced), 0);
  EXPECT_EQ(shelf.find(request(1, 6).key), nullptr);

  held.state = Lease::State::vacant;
  EXPECT_FALSE(has_to_wait(request(2, 6)));
}

TEST_F(ShelfTest, AWorkerThatDiesHoldsNothing) {
  lease(*load(request(1, 6)), Lease::State::in_use);
  shelf.drop_holders(leases, 1);
  EXPECT_TRUE(has_to_wait(request(2, 6)));
  shelf.drop_holders(leases, std::nullopt);
  EXPECT_FALSE(has_to_wait(request(2, 6)));
}

TEST_F(ShelfTest, AnExportCountsUntilItIsReleased) {
  {
    const Pin exported = load(with(&Request::exported, request(1, 6)));
    EXPECT_EQ(shelf.find(exported->key), nullptr);
    EXPECT_FALSE(shelf.begin(request(1, 1, 2), {}).value().base);
    shelf.forget({1, 1});
    EXPECT_THAT(refusal(with(&Request::exported, request(2, 6))),
                testing::ContainsRegex("^export of .* of which 24576 "));
  }
  EXPECT_FALSE(has_to_wait(request(2, 10)));
}

TEST_F(ShelfTest, AnImageThatTheDeviceCanNeverHoldEvictsNothing) {
  load(request(1, 1));
  Request huge = request(2, uint64_t{1} << 34);
  huge.limit = 2 * huge.bytes;
  EXPECT_THAT(refusal(huge), testing::ContainsRegex("the device has [0-9]+ in all"));
  EXPECT_EQ(tables(), Tables{1});
}

TEST_F(ShelfTest, AnAbandonedImageGoes) {
  {
    const auto work = shelf.begin(request(1, 6), {});
    shelf.tidy();
    EXPECT_NE(shelf.find(request(1, 6).key), nullptr);
    EXPECT_EQ(tables(), Tables());
  }
  shelf.tidy();
  EXPECT_EQ(shelf.find(request(1, 6).key), nullptr);
}

TEST_F(ShelfTest, AForgottenStoreOutlastsOnlyItsCallsAndLoads) {
  Lease& held = lease(*load(request(1, 2)), Lease::State::in_use);
  {
    const Shelf::Work work = shelf.begin(request(1, 2, 2), {}).value();
    shelf.forget({1, 1});
    shelf.publish(*work.image, {});
  }
  shelf.tidy();
  EXPECT_EQ(tables(), Tables());
  EXPECT_FALSE(shelf.empty());
  held.state = Lease::State::vacant;
  shelf.tidy();
  EXPECT_TRUE(shelf.empty());
}

TEST_F(ShelfTest, DatabasesAreKeptApart) {
  const ScratchDirectory scratch = test::scratch_directory();
  Request other = request(1, 2);
  other.key.store.database = 2;
  other.witness[(scratch.path() / "dropped").native().copy(other.witness, 159)] = 0;
  load(request(1, 2));
  EXPECT_EQ(shelf.find(other.key), nullptr);
  EXPECT_FALSE(shelf.begin(other, {}).value().base);
  EXPECT_EQ(shelf.evict(other.key.store), 0);
  load(other);
  EXPECT_EQ(tables(2), Tables{1});
  EXPECT_EQ(shelf.list_stores(2).size(), 1);

  shelf.tidy();
  EXPECT_EQ(tables(2), Tables()) << "its directory is gone";
  EXPECT_EQ(tables(1), Tables{1});
}

TEST_F(ShelfTest, AnImageIsFilledFromDataAndItsBaseAndIsThenReadOnly) {
  const Pin base = load(request(1, 1));
  const Batch::Piece first{.target = 10, .source = 1, .size = 3, .from_base = 0};
  base->block->fill({&first, 1}, bytes_at("xabc", 4), nullptr);

  const Shelf::Work work = shelf.begin(request(1, 1, 2), {}).value();
  const Batch::Piece pieces[] = {{0, 10, 3, 1}, {4, 0, 1, 0}};
  work.image->block->fill(pieces, bytes_at("z", 1), base->block.get());
  shelf.publish(*work.image, {});
  const UniqueFd& file = work.image->block->file();
  EXPECT_EQ(std::memcmp(FileMapping(file, FileMapping::Access::read).data(), "abc\0z", 6), 0);
  EXPECT_THROW(FileMapping(file, FileMapping::Access::write), Error);
  EXPECT_EQ(pwrite(file.get(), "x", 1, 0), -1);
}

}  // namespace
}  // namespace plcuda::keeper
