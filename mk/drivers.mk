# Each folder of server/drivers/ that has a main.c becomes $(BUILD)/opserve-driver-FOLDER.

DRIVERS := $(patsubst server/drivers/%/main.c,%,$(wildcard server/drivers/*/main.c))
DRIVER_KIT := $(call objects,$(call sources,server/drivers/common))

all: $(DRIVERS:%=$(BUILD)/opserve-driver-%)

$(foreach name,$(DRIVERS),$(eval \
    $(BUILD)/opserve-driver-$(name): $(call objects,$(call sources,server/drivers/$(name)))))

$(DRIVERS:%=$(BUILD)/opserve-driver-%): $(DRIVER_KIT) $(API_ARCHIVES)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(API_LIBS) -o $@
